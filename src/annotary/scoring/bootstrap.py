"""How far a score would move on another sample of documents."""

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 1000


def resampled_totals(counts: NDArray[np.float64], seed: int) -> NDArray[np.float64]:
    """The sum of the rows, one for each document, in each of many draws with replacement."""
    kinds, frequency = np.unique(counts, axis=0, return_counts=True)  # Far fewer than the rows.
    draws = np.random.default_rng(abs(seed)).multinomial(
        len(counts), frequency / len(counts), RESAMPLES
    )
    return draws @ kinds


def interval(above: NDArray[np.float64], below: NDArray[np.float64]) -> list[float]:
    """The middle 95% of a ratio, over the draws in which it is defined."""
    ratios = above[below > 0] / below[below > 0]
    return [float(bound) for bound in np.percentile(ratios if len(ratios) else [0], [2.5, 97.5])]

"""The best valid sequence of tags, and how likely each of its spans is.

Tag 0 is outside. A label's first word has an odd tag, and its other words the next even one, which
may follow only those two.
"""

from typing import NamedTuple

import numpy as np

from annotary.student.heads.head import Table

_TINY = 1e-12


class Run(NamedTuple):
    first: int
    last: int
    """The word after its last."""
    label: int
    probability: float


def best_runs(probabilities: Table) -> tuple[list[Run], float]:
    """The spans of the Viterbi path, and that path's probability among the valid ones."""
    weights = probabilities + _TINY
    weights[0, 2::2] = 0
    count, size = weights.shape
    allowed = np.ones((size, size))
    allowed[:, 2::2] = 0
    inner = np.arange(2, size, 2)
    allowed[inner, inner] = allowed[inner - 1, inner] = 1

    forward, backward = weights.copy(), np.ones_like(weights)
    for at in range(count):
        forward[at] *= forward[at - 1] @ allowed if at else 1
        weights[at] /= (total := forward[at].sum())
        forward[at] /= total
    path = _viterbi(weights, allowed)
    for at in range(count - 2, -1, -1):
        backward[at] = allowed @ (weights[at + 1] * backward[at + 1])

    runs = []
    for first in (at for at, tag in enumerate(path) if tag % 2):
        inside = path[first] + 1
        last = next((at for at in range(first + 1, count) if path[at] != inside), count)
        probability = forward[first, path[first]] * weights[first + 1 : last, inside].prod()
        if last < count:
            onward = allowed[path[last - 1]] * weights[last] * backward[last]
            probability *= onward.sum() - onward[inside]
        runs.append(Run(first, last, path[first] // 2, min(max(float(probability), 0), 1)))
    return runs, float(weights[np.arange(count), path].prod())


def _viterbi(weights: Table, allowed: Table) -> list[int]:
    greedy = weights.argmax(1)
    if allowed[greedy[:-1], greedy[1:]].all():
        return list(greedy.tolist())
    best, pointers = weights[0], []
    for row in weights[1:]:
        options = best[:, None] * allowed
        pointers.append(options.argmax(0))
        best = options.max(0) * row
        best /= best.max()
    path = [int(best.argmax())]
    for pointer in reversed(pointers):
        path.append(int(pointer[path[-1]]))
    return path[::-1]

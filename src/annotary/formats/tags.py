"""Tags on words, to and from labelled runs of words."""

import re
from collections.abc import Iterable

TAG = re.compile(r"O|[BIESMLU]-\S.*", re.IGNORECASE)
RULE = "conlleval"
"""Any tag that cannot continue a mention opens one, so IOB1, BIO, BIOES and BMES all read alike."""

Run = tuple[int, int, str]
"""The first word, the word after the last, and the label."""


def decode(tags: Iterable[str]) -> list[Run]:
    runs: list[Run] = []
    open_label = None
    for index, tag in enumerate(tags):
        prefix, _, label = tag.partition("-")
        prefix = prefix.upper()
        if label == open_label and prefix in "IMEL":
            runs[-1] = (runs[-1][0], index + 1, label)
        elif label:
            runs.append((index, index + 1, label))
        open_label = label if label and prefix in "BIM" else None
    return runs


def encode(runs: Iterable[Run], count: int) -> list[str]:
    """BIO tags for `count` words."""
    tags = ["O"] * count
    for first, last, label in runs:
        tags[first:last] = [f"B-{label}"] + [f"I-{label}"] * (last - first - 1)
    return tags

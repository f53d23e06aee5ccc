"""The likeliest tree, given each word's odds for its head."""

import math
from collections.abc import Mapping, Sequence

_CANDIDATES = 4
_LAST_RESORT = 1e-9
_FOR_A_ROOT = 1e6  # More than all other costs together, so that a tree has as few as it can.


def best_tree(odds: Sequence[Mapping[int, float]], several_roots: bool) -> list[int]:
    """Each word's head. Words count from 1, and 0 is the root.

    The previous word, the next and the root are every word's last resort, so a tree always exists.
    """
    import networkx

    graph: networkx.DiGraph[int] = networkx.DiGraph()
    for word, offers in enumerate(odds, 1):
        likeliest = sorted(offers, key=lambda head: -offers[head])[:_CANDIDATES]
        for head in sorted({*likeliest, 0, word - 1, min(word + 1, len(odds))} - {word}):
            cost = -math.log(offers.get(head, 0) + _LAST_RESORT)
            graph.add_edge(head, word, weight=cost + _FOR_A_ROOT * (not head and not several_roots))
    heads = {word: head for head, word in networkx.minimum_spanning_arborescence(graph).edges}
    return [heads[word] for word in range(1, len(odds) + 1)]

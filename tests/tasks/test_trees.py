import math
import random
from itertools import product

import pytest

from annotary.tasks.trees import best_tree


def is_tree(heads):
    def reaches_the_root(word):
        for _ in heads:
            word = word and heads[word - 1]
        return not word

    return all(map(reaches_the_root, heads))


def likelihood(odds, heads):
    return math.prod(offers.get(head, 0) for offers, head in zip(odds, heads, strict=True))


@pytest.mark.parametrize("several_roots", [False, True])
def test_no_tree_is_likelier(several_roots):
    draw = random.Random(0)
    for size in [1, 2, 3, 4] * 40:
        words = range(1, size + 1)
        odds = [{x: draw.uniform(0.1, 1) ** 4 for x in (0, *words) if x != word} for word in words]
        trees = [x for x in product(*odds) if is_tree(x) and (several_roots or x.count(0) == 1)]
        assert tuple(best_tree(odds, several_roots)) == max(
            trees, key=lambda x: likelihood(odds, x)
        )


def test_a_long_sentence_full_of_cycles_gives_a_tree_with_one_root():
    draw = random.Random(0)
    odds = [{draw.randint(1, 400): draw.random() for _ in range(5)} for _ in range(400)]
    heads = best_tree(odds, several_roots=False)
    assert is_tree(heads)
    assert heads.count(0) == 1

"""A fixed set of lessons that every prompt shares, then those retrieved for its own question."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Protocol

from annotary.questions import Example, Question

_MAX_ITEMS = 60


class Retriever(Protocol):
    def rank(self, group: Sequence[Question]) -> Iterator[int]:
        """The indexes of the examples, best first."""
        ...


class RandomRetriever:
    """A draw that depends on the seed and the passage alone, so that the cache can serve it."""

    def __init__(self, examples: Sequence[Example], seed: int) -> None:
        self._count = len(examples)
        self._seed = seed

    def rank(self, group: Sequence[Question]) -> Iterator[int]:
        draw = random.Random(f"{self._seed} {group[0].passage.text}")
        seen: set[int] = set()
        while len(seen) < self._count:
            if (index := draw.randrange(self._count)) not in seen:
                seen.add(index)
                yield index


class Demonstrations:
    def __init__(
        self,
        examples: Iterable[Example],
        index: Callable[[Sequence[Example]], Retriever],
        shots: int,
        retrieved: int,
        seed: int,
    ) -> None:
        """Of `shots` demonstrations, at most `retrieved` depend on the question."""
        self._pools = by_topic(examples)
        self._shots = shots
        self._fixed: dict[str, list[Example]] = {}
        self._retrievers: dict[str, Retriever] = {}
        for topic, pool in self._pools.items():
            pool[:] = [example for example in pool if len(example) <= _MAX_ITEMS] or pool
            if len(pool) <= shots:
                self._fixed[topic] = pool
                continue
            self._fixed[topic] = _cover_labels(pool, max(shots - retrieved, 0), seed)
            if shots and retrieved:
                self._retrievers[topic] = index(pool)

    def choose(self, group: Sequence[Question]) -> list[Example]:
        """The examples to show, the best last. None is from the question's own document."""
        topic, source = group[0].topic, group[0].passage.source
        fixed = [x for x in self._fixed.get(topic, ()) if x[0].question.passage.source != source]
        if topic not in self._retrievers:
            return fixed
        shown = {example[0].question.passage.text for example in fixed}

        def fresh() -> Iterator[Example]:
            for index in self._retrievers[topic].rank(group):
                example = self._pools[topic][index]
                passage = example[0].question.passage
                if passage.source != source and passage.text not in shown:
                    shown.add(passage.text)
                    yield example

        return fixed + list(islice(fresh(), self._shots - len(fixed)))[::-1]


def by_topic(examples: Iterable[Example]) -> dict[str, list[Example]]:
    pools: dict[str, list[Example]] = defaultdict(list)
    for example in examples:
        pools[example[0].question.topic].append(example)
    return pools


def _cover_labels(pool: list[Example], count: int, seed: int) -> list[Example]:
    """A seeded sample in which every label appears, and an empty answer, as far as they fit."""
    shuffled = random.Random(seed).sample(pool, len(pool))
    covered: set[str | None] = set()
    needed: list[Example] = []
    rest: list[Example] = []
    for example in shuffled:
        answers = [lesson.answer for lesson in example]
        labels: set[str | None] = {span.label for answer in answers for span in answer.spans}
        labels = labels | {answer.chosen[0].label for answer in answers if answer.chosen} or {None}
        (rest if labels <= covered else needed).append(example)
        covered |= labels
    return (needed + rest)[:count]

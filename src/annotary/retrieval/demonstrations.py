"""A fixed set of lessons that every prompt shares, then those retrieved for its own question."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Protocol

from annotary.questions import Lesson, Question


class Retriever(Protocol):
    def rank(self, question: Question) -> Iterator[int]:
        """The indexes of the lessons, best first."""
        ...


class RandomRetriever:
    """A draw that depends on the seed and the passage alone, so that the cache can serve it."""

    def __init__(self, lessons: Sequence[Lesson], seed: int) -> None:
        self._count = len(lessons)
        self._seed = seed

    def rank(self, question: Question) -> Iterator[int]:
        draw = random.Random(f"{self._seed} {question.passage.text}")
        seen: set[int] = set()
        while len(seen) < self._count:
            if (index := draw.randrange(self._count)) not in seen:
                seen.add(index)
                yield index


class Demonstrations:
    def __init__(
        self,
        lessons: Iterable[Lesson],
        index: Callable[[Sequence[Lesson]], Retriever],
        shots: int,
        retrieved: int,
        seed: int,
    ) -> None:
        """Of `shots` demonstrations, at most `retrieved` depend on the question."""
        pools: dict[str, list[Lesson]] = defaultdict(list)
        for lesson in lessons:
            pools[lesson.question.topic].append(lesson)
        self._pools = pools
        self._shots = shots
        self._fixed: dict[str, list[Lesson]] = {}
        self._retrievers: dict[str, Retriever] = {}
        for topic, pool in pools.items():
            if len(pool) <= shots:
                self._fixed[topic] = pool
                continue
            self._fixed[topic] = _cover_labels(pool, max(shots - retrieved, 0), seed)
            if shots and retrieved:
                self._retrievers[topic] = index(pool)

    def choose(self, question: Question) -> list[Lesson]:
        """The lessons to show, the best last. None is from the question's own document."""
        source = question.passage.source
        fixed = [
            lesson
            for lesson in self._fixed.get(question.topic, ())
            if lesson.question.passage.source != source
        ]
        if question.topic not in self._retrievers:
            return fixed
        shown = {lesson.question.passage.text for lesson in fixed}

        def fresh() -> Iterator[Lesson]:
            for index in self._retrievers[question.topic].rank(question):
                lesson = self._pools[question.topic][index]
                passage = lesson.question.passage
                if passage.source != source and passage.text not in shown:
                    shown.add(passage.text)
                    yield lesson

        return fixed + list(islice(fresh(), self._shots - len(fixed)))[::-1]


def _cover_labels(pool: list[Lesson], count: int, seed: int) -> list[Lesson]:
    """A seeded sample in which every label appears, and an empty answer, as far as they fit."""
    shuffled = random.Random(seed).sample(pool, len(pool))
    covered: set[str | None] = set()
    needed: list[Lesson] = []
    rest: list[Lesson] = []
    for lesson in shuffled:
        labels: set[str | None] = {span.label for span in lesson.answer.spans}
        labels = labels | {chosen.label for chosen in lesson.answer.chosen} or {None}
        (rest if labels <= covered else needed).append(lesson)
        covered |= labels
    return (needed + rest)[:count]

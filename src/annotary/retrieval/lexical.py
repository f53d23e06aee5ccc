"""Retrieve lessons that share words with the question, above all words that get marked."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from annotary.questions import Lesson, Question

_UNMARKED_WEIGHT = 0.2
_COVERED_WEIGHT = 0.4


class LexicalRetriever:
    """A word weighs its idf, times 0.2 plus the share of its lessons in which it is marked.

    Lessons are taken greedily. The words that one covers then count for less, so that the next
    tells something about the rest of the passage.
    """

    def __init__(self, lessons: Sequence[Lesson]) -> None:
        holders: dict[str, list[int]] = defaultdict(list)
        marked: Counter[str] = Counter()
        for index, lesson in enumerate(lessons):
            passage = lesson.question.passage
            inside = {at for span in lesson.answer.spans for at in range(span.start, span.end)}
            marked.update({passage.text[a:b].casefold() for a, b in passage.words if a in inside})
            for word in _words(lesson.question):
                holders[word].append(index)
        self._lessons = lessons
        self._holders = {word: np.array(indexes) for word, indexes in holders.items()}
        self._weights = {
            word: math.log((len(lessons) + 1) / len(indexes))
            * (_UNMARKED_WEIGHT + marked[word] / len(indexes))
            for word, indexes in holders.items()
        }
        lengths = np.array([len(lesson.question.passage.words) for lesson in lessons])
        self._brevity = (lengths + 10.0) ** -0.3

    def rank(self, question: Question) -> Iterator[int]:
        weights = {word: self._weights[word] for word in _words(question) if word in self._weights}
        shared = np.zeros(len(self._lessons))
        for word, weight in weights.items():
            shared[self._holders[word]] += weight
        for _ in self._lessons:
            best = int((shared * self._brevity).argmax())
            yield best
            shared[best] = -np.inf
            for word in _words(self._lessons[best].question):
                if word in weights:
                    shared[self._holders[word]] -= weights[word] * (1 - _COVERED_WEIGHT)
                    weights[word] *= _COVERED_WEIGHT


def _words(question: Question) -> list[str]:
    """Distinct words, in an order that is the same in every process: sums depend on it."""
    text = question.passage.text
    return list(dict.fromkeys(text[start:end].casefold() for start, end in question.passage.words))

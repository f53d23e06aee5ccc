"""A model that errs at a known rate, independently in each request."""

import json
import random
from math import comb

import pytest

from annotary import Annotator, Classify, Document, Entities, Recipe, evaluate
from annotary.extend import Verdict
from annotary.models.protocol import Profile, Reply
from tests.server import entities
from tests.support import marked

SIZE = 1500


class Erring:
    profile = Profile("erring", "erring")

    def __init__(self, script):
        self._script = script

    async def complete(self, request):
        dice = random.Random(request.key(""))
        return Reply(self._script(request.messages[-1].content, dice.random))

    async def close(self):
        pass


def measure(task, gold, script, **parts):
    with Annotator(task, Erring(script), recipe=Recipe(shots=0, **parts), cache=False) as annotator:
        return evaluate(annotator, gold), annotator.usage.requests / len(gold)


def majority(right, voters):
    return sum(
        comb(voters, n) * right**n * (1 - right) ** (voters - n)
        for n in range(voters // 2 + 1, voters + 1)
    )


NAMES = [marked(f"[Ada|person] saw tree {n}.") for n in range(SIZE)]
TEXTS = [
    Document(f"Text {n}", annotated=("classify",), verdicts=(Verdict("classify", "good"),))
    for n in range(SIZE)
]


def find(turn, dice):
    """Finds the name 80% of the time, and a false one 30%. Its checks are 90% right."""
    if "Proposed answer" in turn:
        return "yes" if ("answer: Ada" in turn) == (dice() < 0.9) else "no"
    return entities(*[("Ada", "person")] * (dice() < 0.8), *[("tree", "person")] * (dice() < 0.3))


def judge(turn, dice):
    if "Proposed answer" in turn:
        return "yes" if ("answer: good" in turn) == (dice() < 0.9) else "no"
    return json.dumps({"label": "good" if dice() < 0.7 else "bad"})


@pytest.mark.parametrize("voters", [1, 3, 5])
def test_votes_on_labels(voters):
    report, calls = measure(Classify(["good", "bad"]), TEXTS, judge, votes=voters)
    assert (report.score, calls) == (pytest.approx(100 * majority(0.7, voters), abs=3), voters)


def test_votes_on_spans():
    report, calls = measure(Entities(["person"]), NAMES, find, votes=5)
    found, false = majority(0.8, 5), majority(0.3, 5)
    assert report.scores["strict"]["recall"] == pytest.approx(100 * found, abs=2)
    assert report.scores["strict"]["precision"] == pytest.approx(
        100 * found / (found + false), abs=2
    )
    assert calls == 5


def test_checks_of_spans():
    report, calls = measure(Entities(["person"]), NAMES, find, verify=True)
    found, false = 0.8 * 0.9, 0.3 * 0.1
    assert report.scores["strict"]["recall"] == pytest.approx(100 * found, abs=3)
    assert report.scores["strict"]["precision"] == pytest.approx(
        100 * found / (found + false), abs=2
    )
    assert calls == pytest.approx(1 + 0.8 + 0.3, abs=0.04)


def test_between_two_labels_the_check_has_the_last_word():
    report, calls = measure(Classify(["good", "bad"]), TEXTS, judge, verify=True)
    assert (report.score, calls) == (pytest.approx(90, abs=2), 2)

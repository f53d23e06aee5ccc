import asyncio

import pytest

from annotary import (
    NLI,
    POS,
    QA,
    Annotator,
    Choice,
    Classify,
    Dependencies,
    Document,
    Entities,
    Events,
    Recipe,
    Relations,
    Roles,
    Sentiment,
    evaluate,
)
from annotary.labelled import labelled
from annotary.models.spec import open_model
from benchmarks.corpora import DATA
from benchmarks.tasks import ROWS, Meter
from tests.support import frame_files, needs_corpora

TEXT = 'Ada gave up "chess" in Oslo.'


@pytest.fixture(scope="module")
def model():
    model = open_model("local:HuggingFaceTB/SmolLM2-135M-Instruct", None, {})
    yield Meter(model)
    asyncio.run(model.close())


TASKS = [
    Entities(["person", "place"], nested=True, attributes={"famous": [True, False], "hobby": ""}),
    Relations(["lives in"], entities=["person", "place"]),
    Events(["quitting"]),
    POS(),
    Dependencies(),
    Roles(frames="frames"),
    QA(abstain=False),
    Choice(),
    NLI(),
    Classify(["games", "food"], multi_label=True),
    Sentiment(),
]


@pytest.mark.parametrize("style", ["lines", "json"])
@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
def test_every_reply_is_grounded_and_scored(model, task, style):
    frame_files()
    document = Document(TEXT, query="Who gave up?", options={"A": "Ada", "B": "Oslo"})
    with Annotator(task, model, recipe=Recipe(style=style, shots=3), cache=False) as annotate:
        done = annotate(document)
    assert (done.errors, done.ungrounded, done.annotated[-1]) == ((), (), task.name)
    found = getattr(done, task.holds)
    assert all(0 <= item.score <= 1 for item in found)
    assert found or task.name in {"relations", "events", "roles", "classify"}


def test_options_are_scored_to_a_whole(model):
    labels = ["very good", "very bad", "very good indeed", "neither"]
    with Annotator(Classify(labels), model, cache=False) as annotate:
        (verdict,) = annotate("What a wonderful, perfect day!").verdicts
    assert verdict.label.startswith("very good")
    assert sum(verdict.scores.values()) == pytest.approx(1, abs=0.001)
    assert verdict.score == max(verdict.scores.values())


@needs_corpora
@pytest.mark.parametrize("name", ROWS)
def test_real_documents_without_examples(model, name):
    task = type(ROWS[name].task)()
    gold = labelled(DATA / ROWS[name].dev, task)
    with Annotator(task.fitted(gold), model, cache=False) as annotator:
        report = evaluate(annotator, gold[:2])
    assert (report.documents, report.failed) == (2, 0)

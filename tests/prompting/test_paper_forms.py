import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotary import Document
from annotary.extend import Answer, Label, Mark, Marked, Passage
from annotary.models.protocol import Reply
from annotary.prompting.forms import form_of
from annotary.prompting.forms.candidate_style import CandidateStyle
from annotary.prompting.hints import Hints
from annotary.prompting.prompt import read_reply, write_request
from annotary.prompting.reply import Manner
from benchmarks.corpora import DATA
from tests.support import needs_corpora

COPY = Manner(json=False, copy=True)
CANDIDATES = Manner(json=False, candidates=True, reasons=True)


def ask(text, names=("LOC",), **rules):
    labels = tuple(map(Label, names))
    return Mark(
        passage=Passage.whole(Document(text)), topic="entities", asks="", labels=labels, **rules
    )


def read(question, reply, manner, finish="stop"):
    (answer,) = read_reply([question], Reply(reply, finish), manner)
    return answer.status, [(span.start, span.end) for span in answer.spans]


@pytest.mark.parametrize(
    ("reply", "status", "places"),
    [
        ("From Oslo we flew back to @@Oslo## that night.", "ok", [(26, 30)]),
        ("From Oslo we flew back to @@ Oslo ## that night", "ok", [(26, 30)]),
        ("Here it is:\n```\nfrom Oslo, we flew to @@oslo## that night.\n```", "ok", [(26, 30)]),
        ("From Oslo we flew back to @@Bergen## that night.", "ok", []),
        ("From @@Oslo## we", "partial", [(5, 9)]),
        ("From @@Oslo we flew back to Oslo that night.", "failed", []),
        ("I cannot help with that.", "failed", []),
        ("", "failed", []),
    ],
)
def test_a_miscopy_is_aligned_or_reported(reply, status, places):
    assert read(ask("From Oslo we flew back to Oslo that night."), reply, COPY) == (status, places)


_WORDS = [
    "a",
    "b",
    "a",
    "@@",
    "##",
    "C#",
    "[[",
    ">>",
    "⟦",
    "<m1>",
    "|",
    "Answer:",
    "(LOC)",
    "東京",
    "😀",
]


@given(st.lists(st.sampled_from(_WORDS), min_size=1, max_size=12), st.data(), st.booleans())
def test_marks_survive_any_text(words, data, reasons):
    question, manner = ask(" ".join(words)), COPY._replace(reasons=reasons)
    places = sorted(data.draw(st.sets(st.sampled_from(question.passage.words))))
    answer = Answer(spans=tuple(Marked(*place, "LOC") for place in places), rationale="So.")
    assert read(question, form_of([question], manner).write([answer]), manner) == ("ok", places)


@pytest.mark.parametrize(
    ("reply", "status", "places"),
    [
        (
            '{"reason": "not [{\\"text\\": \\"Oslo\\", \\"label\\": \\"LOC\\"}]", "entities": []}',
            "ok",
            [],
        ),
        ('{"entities": [{"text": "Oslo", "label": "LOC"}]}', "ok", [(3, 7)]),
        ("Reason: Oslo is a city.", "failed", []),
    ],
)
def test_a_reason_is_never_read_as_an_answer(reply, status, places):
    assert read(ask("To Oslo."), reply, Manner(json=True, reasons=True)) == (status, places)


@pytest.mark.parametrize(
    ("reply", "start"), [("(2) Bo", 9), ("(1) Bo", 0), ("Bo", 0), ("(7) Bo", 0)]
)
def test_a_sentence_number_says_which_occurrence(reply, start):
    question, manner = ask("Bo left. Bo came back.", at_most=1), Manner(json=False, numbered=True)
    prompt = write_request([question], [], manner, Hints()).messages[-1].content
    assert prompt.endswith("Text: (1) Bo left. (2) Bo came back.")
    assert read(question, reply, manner) == ("ok", [(start, start + 2)])


@pytest.mark.parametrize(
    ("reply", "status", "places"),
    [
        ("1. Oslo | True | a city (Norway) (LOC)\n2. May | False | a month (PER)", "ok", [(0, 4)]),
        ("1. Oslo | true | a city, making it a LOC entity.", "ok", [(0, 4)]),
        ("1. Oslo | True | a city", "failed", []),
        ("Oslo is a city.", "failed", []),
    ],
)
def test_candidates(reply, status, places):
    assert read(ask("Oslo in May.", ["LOC", "PER"]), reply, CANDIDATES) == (status, places)


@needs_corpora
def test_real_replies_of_gpt4ner():
    raw = (DATA / "reference/gpt4ner_conll03/raw_replies_sample.txt").read_text()
    question, style = (
        replace(ask("x"), labels=tuple(map(Label, ["PER", "LOC", "ORG", "MISC"]))),
        CandidateStyle(True),
    )
    replies = [x for x in re.split(r"(?m)^(?=\s*1\. )", raw) if x.strip()]
    readings = [style.read(question, reply, cut_off=False) for reply in replies]
    labels = [item.label for reading in readings for item in reading.items]
    assert labels.count(None) == raw.count("| False |")
    assert [x for x in labels if x] == re.findall(r"\| True \|.*\((\w+)\)", raw)
    broken = [x.split()[-1] for x, y in zip(replies, readings, strict=True) if not y.whole]
    assert broken == ["19."]  # It ran out of tokens.

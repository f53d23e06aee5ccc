"""Every figure that the official scorers give for the reference files."""

import json
import re

import pytest

from annotary import QA, Dependencies, Roles, score
from benchmarks.corpora import DATA
from tests.support import needs_corpora

pytestmark = needs_corpora

REFERENCE = DATA / "reference"
UD = REFERENCE / "conll18_ud_eval"


def test_srl_eval():
    folder = REFERENCE / "srl_eval"
    report = score(Roles(), folder / "gold.props", folder / "pred.props")
    expected = (folder / "expected.txt").read_text()
    ours = {"Overall": report.scores["arguments"], **report.scores["labels"]}
    rows = {
        name: rest for name, *rest in re.findall(r"^ *(\S+)" + r" +([\d.]+)" * 6, expected, re.M)
    }
    del rows["V"]
    assert rows == {
        name: [
            *map(str, (x["correct"], x["predicted"] - x["correct"], x["gold"] - x["correct"])),
            *(f"{x[key]:.2f}" for key in ("precision", "recall", "f1")),
        ]
        for name, x in ours.items()
    }
    assert f"{report.score:.2f}" == "82.21"
    assert f"perfect props :  {report.scores['perfect']['score']:.2f}" in expected


def test_roles_without_words_score_against_roles_with_them():
    folder = REFERENCE / "srl_eval"
    words, props = ((folder / x).read_text().splitlines() for x in ("words.txt", "gold.props"))
    with open("gold.conll", "w", encoding="utf-8") as file:  # noqa: PTH123
        file.writelines(f"{a}\t{b}\n" for a, b in zip(words, props, strict=True))
    assert f"{score(Roles(), 'gold.conll', folder / 'pred.props').score:.2f}" == "82.21"


def test_squad():
    folder = REFERENCE / "squad_v2_eval"
    scores = score(QA(), folder / "gold.json", folder / "bert_predictions.json").scores
    expected = json.loads((folder / "expected.json").read_text())
    for theirs, ours in ("", ""), ("HasAns_", "_answerable"), ("NoAns_", "_unanswerable"):
        for name in "exact", "f1":
            assert scores[name + ours]["score"] == pytest.approx(expected[theirs + name])
            assert scores[name + ours]["gold"] == expected[theirs + "total"]


def table(name):
    rows = [line.split("|") for line in (UD / name).read_text().splitlines()[2:]]
    return {row[0].strip(): [cell.strip() for cell in row[1:] if cell.strip()] for row in rows}


@pytest.mark.parametrize(
    ("gold", "system", "expected"),
    [
        ("gold", "sys1", "sys1"),
        ("gold", "sys2", "sys2"),
        ("gold", "sys-space", "sys-space"),
        ("case-gold", "case-sys", "case"),
    ],
)
def test_conll_2018(gold, system, expected):
    scores = score(Dependencies(), UD / f"{gold}.conllu", UD / f"{system}.conllu").scores
    keys = "precision", "recall", "f1", "aligned_accuracy"
    for name, row in table(f"{expected}-expected.results").items():
        assert [f"{scores[name][key]:.2f}" for key in keys if key in scores[name]] == row, name


def test_conll_2018_counts():
    scores = score(Dependencies(), UD / "func-gold.conllu", UD / "func-sys.conllu").scores
    for name, row in table("func-expected.counts").items():
        assert [str(scores[name][key]) for key in ("correct", "gold", "predicted")] == row[:3]

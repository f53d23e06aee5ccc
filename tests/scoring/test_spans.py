import pytest

from annotary import Entities, InputError, score
from annotary.scoring.spans import MATCHES
from benchmarks.corpora import DATA
from benchmarks.scorers import PUBLISHED, figures
from tests.support import marked, needs_corpora

GOLD = marked("[Ada Lovelace|PER] left [Oslo|LOC] for [New York|LOC] and [Rome|LOC].", "a")
GIVEN = marked("[Ada|PER] Lovelace left [Oslo|LOC] for [New York|ORG] and Rome.", "a")


def test_four_kinds_of_match_and_each_label():
    report = score(Entities(), [GOLD], [GIVEN])
    assert [report.scores[match]["correct"] for match in MATCHES] == [1, 2, 2, 3]
    assert report.score == pytest.approx(200 / 7)
    assert report.scores["labels"]["LOC"]["strict"]["f1"] == 50


def test_chosen_labels_are_scored_alone_but_an_invented_one_is_wrong():
    strict = score(Entities(["LOC"]), [GOLD], [GIVEN]).scores["strict"]
    assert (strict["correct"], strict["gold"], strict["predicted"]) == (1, 3, 2)


def test_the_interval_is_seeded_and_narrows_with_more_documents():
    def interval(count):
        report = score(Entities(), [GOLD] * 2 * count, [GOLD, GIVEN] * count)
        low, high = report.scores["strict"]["interval"]
        assert low < report.score < high
        return high - low

    assert interval(10) == interval(10) > 2 * interval(100)


def test_documents_pair_by_id_and_a_missing_one_fails():
    report = score(Entities(), [marked("[Bo|PER] ran.", "b"), GOLD], [GOLD])
    assert (report.documents, report.failed, report.scores["strict"]["recall"]) == (2, 1, 80)


def test_another_tokenisation_of_the_same_text_is_comparable():
    gold, given = marked("Hi , [Ada|PER] ."), marked("Hi, [Ada|PER].")
    assert score(Entities(), [gold], [given]).score == 100


def test_other_texts_are_refused():
    with pytest.raises(InputError, match="Document 1 differs"):
        score(Entities(), [GOLD], [marked("Something else.", "a")])


@needs_corpora
@pytest.mark.parametrize("name", PUBLISHED)
def test_published_figures(name):
    published = PUBLISHED[name].split()
    assert figures(DATA / "reference" / name)[: len(published)] == published

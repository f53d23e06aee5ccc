import pytest

from benchmarks.oracle import CORPORA, measure
from tests.support import needs_corpora


@needs_corpora
@pytest.mark.parametrize(("task", "corpus"), CORPORA, ids=lambda x: getattr(x, "name", x))
def test_a_model_that_writes_the_gold_answer_loses_next_to_nothing(task, corpus):
    for report in measure(task, corpus, ["json", "lines"], most=20):
        assert report.score >= 99
        assert report.failed == 0

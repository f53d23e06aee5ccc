import datasets
import pandas
import polars
import pytest

from annotary import Document, InputError, from_frame, to_frame
from tests.support import mentions, verdicts

COLUMNS = {"body": ["🎉 Ada left Oslo.", None], "stars": [4, None], "tags": [["a"], []]}
MAKERS = {
    "pandas": pandas.DataFrame,
    "polars": polars.DataFrame,
    "datasets": datasets.Dataset.from_dict,
}


@pytest.mark.parametrize("library", MAKERS)
def test_a_table_goes_in_and_comes_out_with_its_columns(annotator, library):
    done = list(annotator().stream(from_frame(MAKERS[library](COLUMNS), text_column="body")))
    wide, long = (to_frame(done, library, rows=x) for x in ("documents", "annotations"))
    assert type(wide) is type(MAKERS[library](COLUMNS))
    assert (len(wide), wide["place"][0], wide["stars"][0]) == (2, "Oslo", 4)
    assert (list(long["id"]), list(long["start"])[:2]) == (["0", "0", "1"], [2, 11])


def test_pandas_index_is_the_id_and_a_missing_label_is_none():
    frame = pandas.DataFrame({"text": ["Good.", "Hm."], "label": [1, None]}, index=["x", "y"])
    assert [(x.id, verdicts(x)) for x in from_frame(frame)] == [("x", ["1"]), ("y", [])]
    with pytest.raises(InputError, match=r'Row x: .*no column "body"'):
        list(from_frame(frame, text_column="body"))


def test_a_datasets_classes_get_their_names():
    rows = datasets.Dataset.from_dict({"text": ["Good.", "Hm."], "label": [1, -1]})
    rows = rows.cast_column("label", datasets.ClassLabel(names=["bad", "good"]))
    assert list(map(verdicts, from_frame(rows))) == [["good"], []]
    tagged = datasets.Dataset.from_dict(
        {"tokens": [["In", "New", "York"]], "ner_tags": [[0, 1, 2]]}
    )
    with pytest.raises(InputError, match="ClassLabel"):
        list(from_frame(tagged))
    names = datasets.List(datasets.ClassLabel(names=["O", "B-LOC", "I-LOC"]))
    (document,) = from_frame(tagged.cast_column("ner_tags", names))
    assert (mentions(document), len(document.words)) == ([("New York", "LOC")], 3)


@pytest.mark.filterwarnings("error")
def test_pandas_columns_have_the_types_of_their_values():
    documents = [Document("a", meta={"n": 1, "share": 0.5}), Document("b")]
    types = to_frame(documents, rows="documents").dtypes
    assert (types["n"], types["share"]) == ("Int64", "float64")

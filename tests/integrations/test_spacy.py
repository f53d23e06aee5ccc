import subprocess
import sys

import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.tokens import Doc, DocBin

from annotary import Document, Span, read
from annotary.integrations.spacy import from_doc, to_doc
from tests.samples import SAMPLES
from tests.server import error, look_up, passage_of
from tests.support import kinds, links, mentions, places


def test_the_component_is_found_by_its_entry_point_and_survives_saving(server):
    own = {"base_url": server.url, "cache": False}
    config = {"labels": ["person", "place"], "model": "openai:scripted", "settings": own}
    nlp = spacy.blank("en")
    nlp.add_pipe("annotary", config=config)
    nlp.to_disk("saved")
    program = (
        "import spacy; print([(x.text, x.label_) for x in spacy.load('saved')('Hi Ada').ents])"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", program]).strip() == b"[('Ada', 'person')]"
    )

    server.script = lambda body: error(400) if "Bad" in passage_of(body) else look_up(body)
    good, bad = nlp.pipe(["🎉  Ada saw Oslo.", "Bad."])
    assert [(x.text, x.start_char) for x in good.ents] == [("Ada", 3), ("Oslo", 11)]
    assert (kinds(bad._.annotary), bad[0].ent_iob_, good[0].ent_iob_) == (
        ["request_failed"],
        "",
        "O",
    )


def test_a_doc_has_the_annotations_in_spacys_own_places():
    doc = to_doc(SAMPLES["dependencies"])
    assert [(x.pos_, x.dep_, x.head.text) for x in doc[2:4]] == [
        ("NOUN", "nsubj", "leaves"),
        ("VERB", "ROOT", "leaves"),
    ]
    doc = to_doc(SAMPLES["entities"])
    assert ([x.text for x in doc.ents], len(doc.spans["entities"])) == (
        ["Ada", "University of Oslo"],
        3,
    )
    assert to_doc(SAMPLES["sentiment"]).cats == {"positive": 0.96, "negative": 0.04}


def test_a_change_in_spacy_wins_and_the_rest_is_kept():
    doc = to_doc(SAMPLES["relations"])
    assert from_doc(doc) == SAMPLES["relations"]
    doc.ents = [doc.char_span(0, 3, "name")]
    changed = from_doc(doc)
    assert [(x.text, x.label) for x in changed.spans_in("entities")] == [("Ada", "name")]
    assert links(changed) == links(SAMPLES["relations"])


def test_a_docbin_that_spacy_wrote():
    words = {"words": ["Ada", " ", "left"], "heads": [2, 0, 2], "deps": ["nsubj", "dep", "ROOT"]}
    doc = Doc(
        spacy.blank("en").vocab, **words, ents=["B-PER", "O", "O"], tags=["NNP", "_SP", "VBD"]
    )
    DocBin(docs=[doc]).to_disk("in.spacy")
    (document,) = read("in.spacy")
    assert (mentions(document), [x.label for x in document.tags]) == (
        [("Ada", "PER")],
        ["NNP", "VBD"],
    )
    assert [(x.head, x.label) for x in document.arcs] == [(1, "nsubj"), (None, "root")]


@settings(max_examples=50)
@given(st.data(), st.text("ab. 🎉北\r\n", min_size=1, max_size=12))
def test_any_text_and_span_fit_a_doc(data, text):
    start, end = sorted(data.draw(st.sets(st.integers(0, len(text)), min_size=2, max_size=2)))
    span = Span("s0", "entities", start, end, "x", text[start:end])
    doc = to_doc(Document(text, annotated=("entities",), spans=(span,)))
    doc.user_data.clear()
    assert (doc.text, places(from_doc(doc))) == (text, [(start, end, "x")])

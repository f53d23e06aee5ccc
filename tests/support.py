"""Short ways to make and look at documents."""

import re

import pytest

from annotary import Document, Span
from benchmarks.corpora import DATA

needs_corpora = pytest.mark.skipif(
    not DATA.is_dir(), reason="The public corpora are absent; ANNOTARY_DATA names their folder."
)

_MARKUP = re.compile(r"\[([^|\]]+)\|([^\]]+)\]")


def marked(markup, id=""):
    """A gold document from `[Ada|person] left.`"""
    spans = []
    for found in _MARKUP.finditer(markup):
        start = len(_MARKUP.sub(r"\1", markup[: found.start()]))
        end = start + len(found[1])
        spans.append(Span(f"s{len(spans)}", "entities", start, end, found[2], found[1]))
    return Document(_MARKUP.sub(r"\1", markup), id, annotated=("entities",), spans=tuple(spans))


def places(document):
    return [(span.start, span.end, span.label) for span in document.spans]


def mentions(document):
    return [(span.text, span.label) for span in document.spans]


def kinds(document):
    return [error.kind for error in document.errors]

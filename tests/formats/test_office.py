import docx
import pytest
from fpdf import FPDF

from annotary import InputError, read, write
from tests.support import load, saved


def pdf(*pages):
    made = FPDF()
    made.set_font("helvetica")
    for text in pages:
        made.add_page()
        made.multi_cell(0, text=text) if text else made.rect(10, 10, 50, 50)
    made.output("in.pdf")
    return "in.pdf"


def test_spans_keep_their_page(annotator, caplog):
    write(annotator().stream(read(pdf("Ada left.", "", "She is in Oslo."))), "out.jsonl")
    (document,) = read("out.jsonl")
    assert document.text.split() == "Ada left. She is in Oslo.".split()
    assert [(x.text, x.page) for x in document.spans] == [("Ada", 1), ("Oslo", 3)]
    assert "no text on page 2" in caplog.text


def test_a_scan_gets_a_message():
    with pytest.raises(InputError, match=r"in\.pdf holds no text.*OCR"):
        list(read(pdf("", "")))


def test_docx_gives_paragraphs_and_tables_in_order():
    made = docx.Document()
    made.add_heading("Visit")
    paragraph = made.add_paragraph("Ada saw Os")
    paragraph.add_run("lo").bold = True
    paragraph.add_run(" <b>.")
    made.add_table(1, 2).cell(0, 1).text = "北京"
    made.add_paragraph("End.")
    made.save("in.DOCX")
    (document,) = read("in.DOCX")
    assert document.text.split("\n\n") == ["Visit", "Ada saw Oslo <b>.", "北京", "End."]


def test_html_gives_what_a_reader_sees():
    page = "<style>p{}</style><p>Ada &amp; <b>Bo</b></p><script>x()</script><!-- no --><p>Oslo"
    assert load("in.html", page)[0].text == "Ada & Bo\n\nOslo"


@pytest.mark.parametrize("kind", ["pdf", "docx", "spacy", "parquet"])
def test_a_damaged_or_missing_file_is_named(kind):
    for name in saved(f"bad.{kind}", b"\x00junk"), f"none.{kind}":
        with pytest.raises(InputError, match=f"{name} cannot be read"):
            list(read(name))

"""Show a document with its spans in colour. Brackets carry the same meaning without it."""

import re

from rich.text import Text

from annotary.document import Document

_COLOURS = ("cyan", "green", "magenta", "yellow", "blue", "red")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Text that cannot command the terminal."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text.replace("\r\n", "\n"))


class Painter:
    def __init__(self) -> None:
        self._colours: dict[str, str] = {}

    def paint(self, document: Document) -> Text:
        page = Text()
        if document.id:
            page.append(printable(document.id) + "\n", "bold")
        at = 0
        nested = []
        for span in sorted(document.spans, key=lambda span: (span.start, -span.end)):
            if span.start < at:
                nested.append(span)
                continue
            colour = self._colour(span.label)
            score = "" if span.score is None else f" {span.score:.2f}"
            page.append(printable(document.text[at : span.start]))
            page.append(f"[{printable(span.text)}", f"bold {colour}")
            page.append(f" | {printable(span.label)}{score}]", colour)
            at = span.end
        page.append(printable(document.text[at:].rstrip()) + "\n")
        for span in nested:
            page.append(
                printable(f"  also {span.start}-{span.end}: [{span.text} | {span.label}]\n")
            )
        for item in document.ungrounded:
            page.append(printable(f"  not in the text: {item.text} ({item.label})\n"), "dim")
        for error in document.errors:
            page.append(
                printable(f"  failed at {error.start}-{error.end}: {error.message}\n"), "red"
            )
        return page

    def _colour(self, label: str) -> str:
        return self._colours.setdefault(label, _COLOURS[len(self._colours) % len(_COLOURS)])

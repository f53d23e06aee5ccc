"""The trace file: a line of JSON for each layer of each document."""

from dataclasses import replace
from pathlib import Path

from annotary.document import Document
from annotary.errors import InputError
from annotary.formats.native import json_line

VERSION = 1


class TraceFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            path.write_bytes(b"")
        except OSError as error:
            raise InputError(
                f"{path} cannot be written: {error.strerror}. Check the path."
            ) from None

    def take(self, document: Document) -> Document:
        """Move the document's traces to the file."""
        with self._path.open("a", encoding="utf-8", newline="") as file:
            for made in (made for made in document.provenance if made.trace):
                head = {"annotary_trace": VERSION, "id": document.id, "layer": made.layer}
                file.write(json_line(head | made.trace))
        return replace(
            document, provenance=tuple(replace(x, trace={}) for x in document.provenance)
        )

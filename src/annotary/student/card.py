"""What a student's folder says of it, in `student.json`."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from annotary.errors import ModelError

VERSION = 1
FILE = "student.json"


class HeadSpec(BaseModel):
    """The head that answers one topic's questions."""

    kind: Literal["tags", "excerpt", "labels", "pointer", "options"]
    labels: list[str] = []
    roles: list[str] = []
    """The labels that a focus or an item had."""
    foci: int = 0
    nested: bool = False
    temperature: float = 1.0
    calibration: tuple[float, float] | None = None


class Card(BaseModel):
    annotary_student: int = VERSION
    task: str
    settings: dict[str, Any]
    """The task's labels and schema."""
    encoder: str
    window: int
    by_sentence: bool
    heads: dict[str, HeadSpec]
    seed: int
    labelled_by: dict[str, int]
    """How many documents each model labelled; under "gold", those that name none."""
    trained_on: list[str]
    """The start of each training text's SHA-256 digest."""


def digest(source: str) -> str:
    """How the card names the document that a passage is from."""
    return source[:12]


def read_card(folder: Path) -> Card:
    try:
        fields = from_json((folder / FILE).read_bytes())
        if (version := fields["annotary_student"]) != VERSION:
            raise ModelError(
                f"The student in {folder} has format version {version!r}, and this release reads "
                f"version {VERSION}. Upgrade annotary."
            )
        return Card.model_validate(fields)
    except (OSError, ValueError, LookupError, TypeError, ValidationError):
        raise ModelError(
            f"{folder} is not a student: it has no readable {FILE}. Make one with `annotary train`."
        ) from None

"""Check the labels that a user gives, before any request is paid for."""

from collections import Counter
from collections.abc import Iterable, Mapping

from annotary.errors import InputError
from annotary.questions import Label

MAX_LABELS = 1000  # The most that OpenAI allows in a strict schema.

Labels = Iterable[str | Label] | Mapping[str, str]


def check_labels(given: Labels) -> tuple[Label, ...]:
    if isinstance(given, str):
        raise InputError(f"Give the labels as a list, such as {given.split(',')}.")
    if isinstance(given, Mapping):
        given = [Label(name, description) for name, description in given.items()]
    labels = tuple(label if isinstance(label, Label) else Label(label) for label in given)
    if len(labels) > MAX_LABELS:
        raise InputError(f"There are {len(labels):,} labels; the limit is {MAX_LABELS:,}.")
    for label in labels:
        name = label.name
        if not (isinstance(name, str) and isinstance(label.description, str)):
            raise InputError(f"The label {name!r} and its description must be strings.")
        if not name or name != " ".join(name.split()) or "|" in name:
            raise InputError(
                f'"{name}" cannot be a label. Use words with single spaces, and no "|".'
            )
    if twice := [name for name, count in Counter(x.name for x in labels).items() if count > 1]:
        raise InputError(f'The label "{twice[0]}" is given twice. Remove one.')
    return labels

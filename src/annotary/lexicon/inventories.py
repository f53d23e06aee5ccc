"""The built-in sets of labels, each with its descriptions."""

import tomllib
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path


@cache
def inventory(name: str) -> Mapping[str, str]:
    """`upos`, `penn`, `relations`, `roles`, `conll` or `ontonotes`."""
    return dict(tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))[name])


def definitions(names: Collection[str]) -> Mapping[str, str]:
    """Those of the entity types of CoNLL-2003 or OntoNotes, if the names are all from one."""
    known = map(inventory, ("conll", "ontonotes"))
    return next((types for types in known if types.keys() >= set(names)), {})

"""The built-in sets of labels, each with its descriptions."""

import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path


@cache
def inventory(name: str) -> Mapping[str, str]:
    """`upos`, `penn`, `relations` or `roles`."""
    return dict(tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))[name])

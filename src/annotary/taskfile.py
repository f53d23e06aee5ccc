"""A task by its name, or from a TOML file of labels, descriptions and settings."""

import tomllib
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from annotary.errors import InputError
from annotary.formats.source import open_lines
from annotary.recipes import Recipe
from annotary.tasks.entities import Entities
from annotary.tasks.labels import Labels
from annotary.tasks.protocol import Task

TASKS = {"entities": Entities}
MAX_CHARACTERS = 1_000_000


@dataclass(frozen=True, slots=True)
class Setup:
    task: Task
    examples: Path | None = None
    recipe: Recipe = field(default_factory=Recipe)


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid")

    version: Literal[1] = 1
    task: str
    labels: list[str] | dict[str, str] = []
    instructions: str = ""
    examples: str | None = None
    recipe: dict[str, Any] = {}


def load_task(name: str, labels: Labels = (), instructions: str = "") -> Setup:
    """`labels` and `instructions` replace a file's. A bare label keeps the file's description."""
    if not name.lower().endswith(".toml"):
        return Setup(_kind(name)(labels, instructions=instructions))
    path = Path(name)
    with open_lines(path, "utf-8") as lines:
        text = lines.whole(MAX_CHARACTERS)
    try:
        file = _File.model_validate(tomllib.loads(text))
        task = _kind(file.task)(file.labels, instructions=instructions or file.instructions)
        recipe = _recipe(file.recipe)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}. Correct it.") from None
    except ValidationError as error:
        raise InputError(f"{path}: {_explain(error)}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    examples = path.parent / Path(file.examples).expanduser() if file.examples else None
    return Setup(task.with_labels(labels) if labels else task, examples, recipe)


def _kind(name: str) -> type[Entities]:
    if name.lower() not in TASKS:
        raise InputError(
            f'There is no task "{name}". Give one of {", ".join(TASKS)}, or a .toml task file.'
        )
    return TASKS[name.lower()]


def _recipe(settings: dict[str, Any]) -> Recipe:
    known = [setting.name for setting in fields(Recipe)]
    if unknown := [key for key in settings if key not in known]:
        raise InputError(f'[recipe] has no setting "{unknown[0]}". It takes {", ".join(known)}.')
    return TypeAdapter(Recipe).validate_python(settings)


def _explain(error: ValidationError) -> str:
    first = error.errors()[0]
    key = first["loc"][0] if first["loc"] else None
    if isinstance(cause := first.get("ctx", {}).get("error"), InputError):
        return str(cause)
    if first["type"] == "extra_forbidden":
        return f'There is no setting "{key}". A task file takes {", ".join(_File.model_fields)}.'
    if first["type"] == "missing":
        return 'The task is not named. Add task = "entities" above any [table].'
    if key == "labels":
        return '"labels" must be a list of names, or a table of name = "description".'
    if key == "version":
        return "This release reads task files of version 1. Upgrade annotary."
    return f'"{key}" is wrong ({first["msg"]}). Correct it.'

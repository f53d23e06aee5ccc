"""The flags that commands share, in groups, and what each group builds."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from annotary.annotator import Annotator
from annotary.document import Document
from annotary.errors import InputError
from annotary.evaluation import select
from annotary.formats.reader import files_in, labelled, read_with, relabel
from annotary.formats.source import STDIN, Options, open_lines
from annotary.formats.writer import output_format
from annotary.models.spec import DEFAULT_MODEL
from annotary.questions import Label
from annotary.recipes import named
from annotary.taskfile import MAX_CHARACTERS, Setup, load_task


def _flag(panel: str, name: str, metavar: str | None, help: str, **settings: Any) -> Any:
    return typer.Option(
        *name.split(), metavar=metavar, help=help, rich_help_panel=panel, **settings
    )


Labels = Annotated[
    list[str] | None,
    _flag("Task", "--labels", "A,B", "The labels. Describe one as NAME=DESCRIPTION."),
]


@dataclass(frozen=True)
class Reading:
    format: Annotated[
        str | None, _flag("Input", "--from", "FORMAT", "text, jsonl, csv, tsv or conll.")
    ] = None
    text_column: Annotated[
        str, _flag("Input", "--text-column", "NAME", "The column or field that holds the text.")
    ] = "text"
    id_column: Annotated[
        str | None, _flag("Input", "--id-column", "NAME", "The one that holds the id.")
    ] = None
    encoding: Annotated[str, _flag("Input", "--encoding", "NAME", "The input's encoding.")] = (
        "utf-8"
    )
    label_map: Annotated[
        list[str] | None, _flag("Input", "--label-map", "OLD=NEW", "Rename labels in all files.")
    ] = None
    limit: Annotated[
        int | None, _flag("Input", "--limit", "N", "Take the first N documents.", min=1)
    ] = None
    sample: Annotated[
        int | None, _flag("Input", "--sample", "N", "Take a seeded sample of N.", min=1)
    ] = None
    seed: Annotated[int, _flag("Input", "--seed", "N", "Decides every random choice.")] = 0

    def documents(self, *paths: Path, **options: Any) -> Iterator[Document]:
        settings = Options(self.text_column, self.id_column, **options)
        names = _pairs("--label-map", "OLD=NEW", _pieces(self.label_map))
        for path in paths:
            yield from relabel(read_with(path, settings, self.format, self.encoding), names)

    def select(self, documents: Iterable[Document]) -> Iterator[Document]:
        return select(documents, self.limit, self.sample, self.seed)

    def for_other_file(self) -> "Reading":
        """For examples or predictions, whose layout need not be the main input's."""
        return replace(self, format=None, id_column=None)


@dataclass(frozen=True)
class Writing:
    output: Annotated[
        Path | None, _flag("Output", "-o --output", "FILE", "Write the documents here.")
    ] = None
    to: Annotated[str | None, _flag("Output", "--to", "FORMAT", "jsonl, conll or terminal.")] = None

    @property
    def path(self) -> Path:
        return self.output or Path(STDIN)

    def check(self, *inputs: Path | None) -> None:
        """Fail before any work is paid for."""
        output_format(self.path, self.to)
        if self.path.is_dir() or not self.path.parent.is_dir():
            raise InputError(f"{self.path} cannot be written. Name a file in a folder that exists.")
        if self.output and self.output.is_file():
            files = (file for path in inputs if path for file in files_in(path, quiet=True))
            if any(file.exists() and file.samefile(self.output) for file in files):
                raise InputError(
                    f"{self.output} is also an input. Write to another file or folder."
                )


@dataclass(frozen=True)
class Asking:
    labels: Labels = None
    examples: Annotated[
        Path | None, _flag("Task", "--examples", "FILE", "Labelled texts to show the model.")
    ] = None
    instructions: Annotated[
        Path | None, _flag("Task", "--instructions", "FILE", "Your guidelines, as text.")
    ] = None
    model: Annotated[
        str, _flag("Model", "--model", "SPEC", "local:NAME-OR-FOLDER or openai:NAME.")
    ] = DEFAULT_MODEL
    base_url: Annotated[
        str | None, _flag("Model", "--base-url", "URL", "An OpenAI-compatible server.")
    ] = None
    param: Annotated[
        list[str] | None, _flag("Model", "--param", "KEY=VALUE", "A setting for the provider.")
    ] = None
    concurrency: Annotated[
        int | None, _flag("Model", "--concurrency", "N", "The most requests in flight.")
    ] = None
    cache: Annotated[Path | None, _flag("Model", "--cache", "PATH", "Keep replies here.")] = None
    no_cache: Annotated[bool, _flag("Model", "--no-cache", None, "Keep and reuse none.")] = False
    recipe: Annotated[
        str | None, _flag("Prompt", "--recipe", "NAME", "How the model is asked.")
    ] = None
    shots: Annotated[
        int | None, _flag("Prompt", "--shots", "K", "The most demonstrations in a prompt.")
    ] = None
    style: Annotated[str | None, _flag("Prompt", "--style", "NAME", "json or lines.")] = None
    retriever: Annotated[
        str | None, _flag("Prompt", "--retriever", "NAME", "lexical, embeddings or random.")
    ] = None
    window: Annotated[
        int | None, _flag("Prompt", "--window", "BYTES", "The most text in one request.")
    ] = None

    def setup(self, task: str) -> Setup:
        guidelines = ""
        if self.instructions:
            with open_lines(self.instructions, "utf-8") as lines:
                guidelines = lines.whole(MAX_CHARACTERS)
        setup = load_task(task, parse_labels(self.labels), guidelines)
        changes: dict[str, Any] = {
            name: value
            for name in ("shots", "style", "retriever", "window")
            if (value := getattr(self, name)) is not None
        }
        recipe = replace(named(self.recipe or setup.recipe), **changes)
        return Setup(setup.task, self.examples or setup.examples, recipe)

    def annotator(self, setup: Setup, examples: list[Document] | None, seed: int) -> Annotator:
        if self.cache and self.no_cache:
            raise InputError("--cache and --no-cache contradict each other. Give one.")
        settings = _pairs("--param", "KEY=VALUE", self.param or ())
        return Annotator(
            setup.task,
            self.model,
            examples=examples,
            recipe=setup.recipe,
            base_url=self.base_url,
            params={key: _json_or_text(value) for key, value in settings.items()},
            cache=self.cache or not self.no_cache,
            concurrency=self.concurrency,
            seed=seed,
        )


def read_examples(setup: Setup, reading: Reading) -> list[Document] | None:
    if setup.examples is None:
        return None
    documents = reading.for_other_file().documents(setup.examples, or_text=True)
    return labelled(documents, setup.task.name, str(setup.examples))


def parse_labels(given: list[str] | None) -> list[Label]:
    labels: list[Label] = []
    for value in given or ():
        pieces = _pieces([value])
        if not pieces:
            raise InputError("--labels is empty. Name some, as in --labels person,place.")
        for before, piece in zip(["", *pieces], pieces, strict=False):
            if "=" in before and "=" not in piece:
                raise InputError(
                    f'"{piece}" could be a label or the rest of a description. Give it a --labels '
                    "of its own, or put descriptions that have commas in a task file."
                )
            name, _, description = piece.partition("=")
            labels.append(Label(name.strip(), description.strip()))
    return labels


def _pieces(values: list[str] | None) -> list[str]:
    return [piece.strip() for value in values or () for piece in value.split(",") if piece.strip()]


def _pairs(flag: str, form: str, values: Iterable[str]) -> dict[str, str]:
    pairs = {}
    for position, value in enumerate(values, 1):
        key, _, rest = (part.strip() for part in value.partition("="))
        if not (key and rest):  # The value is not quoted back: it may be a secret.
            raise InputError(f"Value {position} of {flag} must have the form {form}.")
        pairs[key] = rest
    return pairs


def _json_or_text(value: str) -> Any:
    try:
        return json.loads(value, parse_constant=str)
    except (ValueError, RecursionError):
        return value

"""The flags that commands share, in groups, and what each group builds."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from annotary.annotator import Annotator
from annotary.cli.parsing import flag, json_or_text, pairs, pieces
from annotary.document import Document
from annotary.errors import InputError
from annotary.evaluation import check_inputs, fit_to_gold, select
from annotary.formats.reader import READERS, files_in, read_with
from annotary.formats.relabel import relabel
from annotary.formats.source import STDIN, Options
from annotary.formats.writer import FORMATS, output_format
from annotary.labelled import labelled
from annotary.models.spec import DEFAULT_MODEL
from annotary.recipes.files import load_recipe
from annotary.taskfile import Setup
from annotary.tasks.task import Task

To = Annotated[str | None, flag("Output", "--to", "FORMAT", f"One of {', '.join(FORMATS)}.")]


@dataclass(frozen=True)
class Reading:
    format: Annotated[
        str | None, flag("Input", "--from", "FORMAT", f"One of {', '.join(READERS)}.")
    ] = None
    text_column: Annotated[
        str, flag("Input", "--text-column", "NAME", "The column or field that holds the text.")
    ] = "text"
    id_column: Annotated[
        str | None, flag("Input", "--id-column", "NAME", "The one that holds the id.")
    ] = None
    label_column: Annotated[
        str | None, flag("Input", "--label-column", "NAME", "The one with the label or answer.")
    ] = None
    query_column: Annotated[
        str | None,
        flag("Input", "--query-column", "NAME", "The one with the question or hypothesis."),
    ] = None
    option_columns: Annotated[
        list[str] | None, flag("Input", "--option-columns", "A,B", "Those with the options.")
    ] = None
    encoding: Annotated[str, flag("Input", "--encoding", "NAME", "The input's encoding.")] = "utf-8"
    label_map: Annotated[
        list[str] | None, flag("Input", "--label-map", "OLD=NEW", "Rename labels in all files.")
    ] = None
    limit: Annotated[
        int | None, flag("Input", "--limit", "N", "Take the first N documents.", min=1)
    ] = None
    sample: Annotated[
        int | None, flag("Input", "--sample", "N", "Take a seeded sample of N.", min=1)
    ] = None
    seed: Annotated[int, flag("Input", "--seed", "N", "Decides every random choice.")] = 0

    def documents(self, task: Task | None, *paths: Path, **options: Any) -> Iterator[Document]:
        settings = Options(
            self.text_column,
            self.id_column,
            task=task.name if task else None,
            multi_label=bool(task and task.multi_label),
            label_column=self.label_column,
            query_column=self.query_column,
            option_columns=tuple(pieces(self.option_columns)),
            **options,
        )
        names = pairs("--label-map", "OLD=NEW", pieces(self.label_map))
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
        Path | None, flag("Output", "-o --output", "FILE", "Write the documents here.")
    ] = None
    to: To = None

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
    examples: Annotated[
        Path | None, flag("Task", "--examples", "FILE", "Labelled texts to show the model.")
    ] = None
    model: Annotated[
        str, flag("Model", "--model", "SPEC", "local:NAME-OR-FOLDER, openai:NAME or student:DIR.")
    ] = DEFAULT_MODEL
    base_url: Annotated[
        str | None, flag("Model", "--base-url", "URL", "An OpenAI-compatible server.")
    ] = None
    param: Annotated[
        list[str] | None, flag("Model", "--param", "KEY=VALUE", "A setting for the provider.")
    ] = None
    concurrency: Annotated[
        int | None, flag("Model", "--concurrency", "N", "The most requests in flight.")
    ] = None
    cache: Annotated[Path | None, flag("Model", "--cache", "PATH", "Keep replies here.")] = None
    no_cache: Annotated[bool, flag("Model", "--no-cache", None, "Keep and reuse none.")] = False
    recipe: Annotated[
        str | None,
        flag("Prompt", "--recipe", "NAME", "One of `annotary recipes`, or a .toml file."),
    ] = None
    change: Annotated[
        list[str] | None, flag("Prompt", "--set", "PART=VALUE", "Change a part of the recipe.")
    ] = None
    votes: Annotated[
        int | None, flag("Prompt", "--votes", "N", "How many prompts vote on each answer.")
    ] = None
    shots: Annotated[
        int | None, flag("Prompt", "--shots", "K", "The most demonstrations in a prompt.")
    ] = None
    style: Annotated[
        str | None, flag("Prompt", "--style", "NAME", "json, lines or candidates.")
    ] = None
    retriever: Annotated[
        str | None, flag("Prompt", "--retriever", "NAME", "lexical, embeddings, random or student.")
    ] = None
    window: Annotated[
        int | None, flag("Prompt", "--window", "BYTES", "The most text in one request.")
    ] = None
    student: Annotated[
        Path | None,
        flag("Student", "--student", "DIR", "A student, to retrieve and to answer first."),
    ] = None
    escalate: Annotated[
        float | None, flag("Student", "--escalate", "SHARE", "The most that a cascade sends on.")
    ] = None
    calibrate: Annotated[
        Path | None, flag("Scores", "--calibrate", "FILE", "Labelled texts to calibrate scores on.")
    ] = None
    min_score: Annotated[
        float, flag("Scores", "--min-score", "X", "Drop annotations that score less.")
    ] = 0.0
    trace: Annotated[
        Path | None, flag("Output", "--trace", "FILE", "Write prompts, replies and votes here.")
    ] = None

    def complete(self, setup: Setup, usual: str = "default") -> Setup:
        """`usual` is the recipe where neither a flag nor the task file gives one."""
        changes: dict[str, Any] = {
            name: value
            for name in ("shots", "votes", "style", "retriever", "window", "escalate")
            if (value := getattr(self, name)) is not None
        }
        given = pairs("--set", "PART=VALUE", self.change or ())
        changes |= {name: json_or_text(value) for name, value in given.items()}
        source = self.recipe or (setup.recipe if setup.recipe.settings() else usual)
        recipe = load_recipe(source, setup.task.name, **changes)
        return Setup(setup.task, self.examples or setup.examples, recipe)

    def protect(self, writing: Writing, *inputs: Path | None) -> None:
        """No file that is written may be one that is read, or the other."""
        read = (*inputs, self.cache, self.calibrate)
        writing.check(*read)
        if self.trace:
            Writing(self.trace, "jsonl").check(*read)
            if str(self.trace) == STDIN or self.trace.resolve() == writing.path.resolve():
                raise InputError("--trace needs a file of its own. Name another.")

    def settings(self, setup: Setup, reading: Reading) -> dict[str, Any]:
        """An annotator's arguments, apart from the task, the model and the examples."""
        if self.cache and self.no_cache:
            raise InputError("--cache and --no-cache contradict each other. Give one.")
        params = pairs("--param", "KEY=VALUE", self.param or ())
        return {
            "recipe": setup.recipe,
            "base_url": self.base_url,
            "params": {key: json_or_text(value) for key, value in params.items()},
            "cache": self.cache or not self.no_cache,
            "concurrency": self.concurrency,
            "seed": reading.seed,
            "student": self.student,
            "calibrate": read_examples(replace(setup, examples=self.calibrate), reading),
            "min_score": self.min_score,
            "trace": self.trace or False,
        }

    def annotator(
        self, setup: Setup, examples: list[Document] | None, reading: Reading
    ) -> Annotator:
        return Annotator(setup.task, self.model, examples=examples, **self.settings(setup, reading))


def read_examples(setup: Setup, reading: Reading) -> list[Document] | None:
    if setup.examples is None:
        return None
    documents = reading.for_other_file().documents(setup.task, setup.examples, or_text=True)
    return labelled(documents, setup.task, str(setup.examples))


def read_gold(
    setup: Setup, gold: Path, reading: Reading, raw: bool = False
) -> tuple[Setup, list[Document], list[str], list[Document] | None]:
    """The setup fitted to gold, the selected documents, all of gold's labels, and the examples."""
    documents = labelled(reading.documents(setup.task, gold), setup.task, str(gold))
    labels, examples = setup.task.labels_in(documents), read_examples(setup, reading)
    fitted = fit_to_gold(setup.task, documents, str(gold), examples or [], str(setup.examples))
    documents = list(reading.select(documents))
    check_inputs(fitted, (fitted.blank(document, raw) for document in documents))
    return replace(setup, task=fitted), documents, labels, examples

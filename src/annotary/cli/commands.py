"""run, eval, score and convert."""

from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from annotary.cli.flags import Asking, Labels, Reading, Writing, parse_labels, read_examples
from annotary.cli.groups import with_groups
from annotary.cli.progress import Watcher
from annotary.cli.report import print_report
from annotary.document import Document
from annotary.errors import InputError
from annotary.evaluation import blank, check_labels, compare, pair
from annotary.formats.reader import files_in, labelled
from annotary.formats.source import STDIN
from annotary.formats.writer import write
from annotary.taskfile import load_task

SOME_FAILED = 1

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Task = Annotated[str, typer.Argument(metavar="TASK", help="entities, or a .toml task file.")]
Gold = Annotated[Path, typer.Argument(metavar="GOLD", help="The right annotations.")]
Json = Annotated[bool, typer.Option("--json", help="Print the scores as one JSON object.")]


def _print_version(asked: bool) -> None:
    if asked:
        print(f"annotary {version('annotary')}")
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Turn text into exact linguistic annotations with any language model.

    Try: annotary run entities --text "Ada moved to Oslo." --labels person,place
    """


@app.command()
@with_groups
def run(
    task: Task,
    inputs: Annotated[
        list[Path] | None,
        typer.Argument(metavar="INPUT...", help="Files, folders, or - for standard input."),
    ] = None,
    *,
    text: Annotated[
        list[str] | None, typer.Option("--text", metavar="TEXT", help="A text to annotate.")
    ] = None,
    asking: Asking,
    reading: Reading,
    writing: Writing,
) -> None:
    """Annotate texts."""
    setup = asking.setup(task)
    if not (inputs or text):
        raise InputError('There is no input. Give a file, a folder, - or --text "...".')
    writing.check(*inputs or (), setup.examples, asking.instructions, asking.cache)
    files = [file for path in inputs or () for file in files_in(path)]

    def documents() -> Iterator[Document]:
        yield from (Document(piece, f"text:{n}") for n, piece in enumerate(text or (), 1))
        yield from reading.documents(*files, labelled=False)

    # A file is read through first, so that a broken line stops the run before anything is paid for.
    streams = any(str(file) == STDIN or (file.exists() and not file.is_file()) for file in files)
    total = None if streams else sum(1 for _ in reading.select(documents()))
    watcher = Watcher(setup.task.name, total)
    with asking.annotator(setup, read_examples(setup, reading), reading.seed) as annotator:
        annotated = watcher.watch(annotator.stream(reading.select(documents())))
        write(annotated, writing.path, format=writing.to)
    raise typer.Exit(SOME_FAILED if watcher.summarise() else 0)


@app.command("eval")
@with_groups
def evaluate(
    task: Task,
    gold: Gold,
    *,
    raw: Annotated[bool, typer.Option("--raw", help="Ignore gold's words and sentences.")] = False,
    json: Json = False,
    asking: Asking,
    reading: Reading,
    writing: Writing,
) -> None:
    """Annotate the texts of a gold file, and score the result."""
    setup = asking.setup(task)
    if (writing.output or writing.to) and str(writing.path) == STDIN:
        raise InputError("The scores go to standard output. Name a file with -o for the documents.")
    writing.check(gold, setup.examples, asking.instructions, asking.cache)
    documents = labelled(reading.documents(gold), setup.task.name, str(gold))
    labels = setup.task.labels_in(documents)
    check_labels(setup.task, labels, str(gold))
    examples = read_examples(setup, reading)
    if not setup.task.labels:
        taught = setup.task.labels_in(examples or ())
        if taught and labels and set(taught).isdisjoint(labels):
            check_labels(setup.task.with_labels(labels), taught, str(setup.examples))
        setup = replace(setup, task=setup.task.with_labels(sorted({*labels, *taught})))
    documents = list(reading.select(documents))

    watcher = Watcher(setup.task.name, len(documents))
    with asking.annotator(setup, examples, reading.seed) as annotator:
        predicted = list(watcher.watch(annotator.stream(blank(d, raw) for d in documents)))
    failed = watcher.summarise()
    pairs = zip(documents, predicted, strict=True)
    print_report(compare(setup.task, pairs, labels, reading.seed), json)
    if writing.output:
        write(predicted, writing.output, format=writing.to)
    raise typer.Exit(SOME_FAILED if failed else 0)


@app.command()
@with_groups
def score(
    task: Task,
    gold: Gold,
    predicted: Annotated[
        Path | None,
        typer.Argument(
            metavar="PREDICTED",
            help="Leave it out if GOLD's last two columns are the gold and predicted tags.",
        ),
    ] = None,
    *,
    labels: Labels = None,
    json: Json = False,
    reading: Reading,
) -> None:
    """Score predictions against gold."""
    scored = load_task(task, parse_labels(labels)).task
    if predicted:
        right = list(reading.documents(gold))
        given = list(reading.for_other_file().documents(predicted, or_text=True))
        labelled(given, scored.name, str(predicted))
    elif gold.is_file():
        columns = replace(reading, format="conll")
        right, given = (list(columns.documents(gold, tag_column=at)) for at in (-2, -1))
    else:
        raise InputError(f"{gold} is not a file. Give GOLD and PREDICTED, or one file with both.")
    found = scored.labels_in(labelled(right, scored.name, str(gold)))
    check_labels(scored, found, str(gold))
    pairs = pair(right, given, reading.select)
    print_report(compare(scored, pairs, found, reading.seed), json)


@app.command()
@with_groups
def convert(
    source: Annotated[Path, typer.Argument(metavar="IN", help="A file, a folder or -.")],
    target: Annotated[Path, typer.Argument(metavar="OUT", help="A file or -.")],
    *,
    to: Annotated[
        str | None, typer.Option("--to", metavar="FORMAT", help="jsonl, conll or terminal.")
    ] = None,
    reading: Reading,
) -> None:
    """Write documents in another format."""
    Writing(target, to).check(source)
    write(reading.select(reading.documents(source)), target, format=to)

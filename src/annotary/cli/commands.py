"""The commands that annotate, score, convert and train."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from annotary.cli.app import SOME_FAILED, Gold, Json, Task, app
from annotary.cli.flags import Asking, Reading, To, Writing, read_examples, read_gold
from annotary.cli.groups import with_groups
from annotary.cli.progress import Watcher, say
from annotary.cli.report import print_report
from annotary.cli.task_flags import Scoring, Shaping
from annotary.document import Document
from annotary.errors import InputError
from annotary.evaluation import (
    check_inputs,
    check_labels,
    run_and_score,
    score_documents,
)
from annotary.formats.reader import files_in
from annotary.formats.source import STDIN
from annotary.formats.writer import write
from annotary.labelled import labelled
from annotary.lexicon.download import RELEASE, download_frames
from annotary.training import DEFAULT_ENCODER, check_output, train

_TWO_COLUMNS = {"entities": "conll", "pos": "tagged"}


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
    shaping: Shaping,
    asking: Asking,
    reading: Reading,
    writing: Writing,
) -> None:
    """Annotate texts."""
    setup = asking.complete(shaping.setup(task))
    if not (inputs or text):
        raise InputError('There is no input. Give a file, a folder, - or --text "...".')
    asking.protect(writing, *inputs or (), setup.examples, shaping.instructions)
    files = [file for path in inputs or () for file in files_in(path)]

    def documents() -> Iterator[Document]:
        yield from (Document(piece, f"text:{n}") for n, piece in enumerate(text or (), 1))
        yield from reading.documents(setup.task, *files, labelled=bool(setup.task.given))

    # A file is read through first, so that a broken line stops the run before anything is paid for.
    streams = any(str(file) == STDIN or (file.exists() and not file.is_file()) for file in files)
    total = None if streams else sum(1 for _ in reading.select(documents()))
    watcher = Watcher(setup.task.name, total)
    with asking.annotator(setup, read_examples(setup, reading), reading) as annotator:
        if not streams:
            check_inputs(annotator.task, reading.select(documents()))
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
    shaping: Shaping,
    asking: Asking,
    reading: Reading,
    writing: Writing,
) -> None:
    """Annotate the texts of a gold file, and score the result."""
    setup = asking.complete(shaping.setup(task))
    if (writing.output or writing.to) and str(writing.path) == STDIN:
        raise InputError("The scores go to standard output. Name a file with -o for the documents.")
    asking.protect(writing, gold, setup.examples, shaping.instructions)
    setup, documents, labels, examples = read_gold(setup, gold, reading, raw)
    watcher = Watcher(setup.task.name, len(documents))
    with asking.annotator(setup, examples, reading) as annotator:
        report, predicted = run_and_score(
            annotator, documents, labels, raw, reading.seed, watcher.watch
        )
    failed = watcher.summarise()
    print_report(report, json)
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
    json: Json = False,
    scoring: Scoring,
    reading: Reading,
) -> None:
    """Score predictions against gold."""
    scored = scoring.setup(task).task
    if predicted:
        right = reading.documents(scored, gold)
        given = reading.for_other_file().documents(scored, predicted, or_text=True, predicted=True)
    elif gold.is_file() and scored.name in _TWO_COLUMNS:
        columns = replace(reading, format=_TWO_COLUMNS[scored.name])
        right, given = (columns.documents(scored, gold, tag_column=at) for at in (-2, -1))
    else:
        raise InputError(
            "Give GOLD and PREDICTED or, for entities and pos, one file with both as columns."
        )
    names = str(gold), str(predicted or gold)
    print_report(score_documents(scored, right, given, names, reading.select, reading.seed), json)


@app.command()
@with_groups
def convert(
    source: Annotated[Path, typer.Argument(metavar="IN", help="A file, a folder or -.")],
    target: Annotated[Path, typer.Argument(metavar="OUT", help="A file or -.")],
    *,
    task: Annotated[
        str | None, typer.Option("--task", metavar="TASK", help="Whose labels the file holds.")
    ] = None,
    to: To = None,
    reading: Reading,
) -> None:
    """Write documents in another format."""
    Writing(target, to).check(source)
    documents = reading.documents(Scoring().setup(task).task if task else None, source)
    write(reading.select(documents), target, format=to)


@app.command("train")
@with_groups
def train_student(
    task: Task,
    examples: Annotated[
        list[Path], typer.Argument(metavar="EXAMPLES...", help="Gold, the output of run, or both.")
    ],
    *,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="Save it here.")],
    encoder: Annotated[
        str, typer.Option("--encoder", metavar="NAME", help="A Hugging Face name or a folder.")
    ] = DEFAULT_ENCODER,
    epochs: Annotated[
        int | None,
        typer.Option("--epochs", metavar="N", help="By default, fewer for more examples."),
    ] = None,
    json: Json = False,
    shaping: Shaping,
    reading: Reading,
) -> None:
    """Train a small model, to run alone or in a cascade."""
    taught = shaping.setup(task).task
    check_output(output)
    documents = [
        document
        for path in examples
        for document in labelled(
            reading.documents(taught, path, or_text=len(examples) > 1), taught, str(path)
        )
    ]
    check_labels(taught, taught.labels_in(documents), str(examples[0]))
    report = train(
        taught, reading.select(documents), output, encoder=encoder, epochs=epochs, seed=reading.seed
    )
    say(f"Saved. Use it with --model student:{output}")
    if report:
        say("On the held-back examples:")
        print_report(report, json)
    else:
        say("There were too few examples to hold any back, so it is unscored and uncalibrated.")


@app.command()
def frames(
    target: Annotated[
        Path, typer.Option("-o", "--output", metavar="FILE", help="Save them here.")
    ] = Path("propbank-frames.zip"),
    url: Annotated[
        str, typer.Option("--url", metavar="URL", help="Fetch them from here.")
    ] = RELEASE,
) -> None:
    """Download PropBank's frame files (CC BY-SA 4.0), for the roles task."""
    if target.is_dir() or not target.parent.is_dir():
        raise InputError(f"{target} cannot be written. Name a file in a folder that exists.")
    say(f"Saved {download_frames(target, url):,} rolesets. Use them with --frames {target}")

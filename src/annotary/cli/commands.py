"""The commands that annotate, score, convert and train."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Annotated, Literal

import typer

from annotary.annotator import Annotator
from annotary.cli.app import SOME_FAILED, DryRun, Gold, Json, Task, app
from annotary.cli.asking import Asking
from annotary.cli.cluster import Cluster
from annotary.cli.flags import Reading, Rows, To, Writing, read_examples, read_gold
from annotary.cli.groups import with_groups
from annotary.cli.progress import Watcher, say
from annotary.cli.report import print_cache, print_estimate, print_report
from annotary.cli.task_flags import Scoring, Shaping
from annotary.document import Document
from annotary.errors import InputError
from annotary.estimation import estimate
from annotary.evaluation import (
    blank,
    check_inputs,
    check_labels,
    run_and_score,
    score_documents,
)
from annotary.formats.reader import files_in
from annotary.formats.source import STDIN
from annotary.labelled import labelled
from annotary.lexicon.download import RELEASE, download_frames
from annotary.models.cache import Cache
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
    dry_run: DryRun = False,
    json: Annotated[
        bool, typer.Option("--json", help="Print a dry run as one JSON object.")
    ] = False,
    shaping: Shaping,
    asking: Asking,
    reading: Reading,
    writing: Writing,
    cluster: Cluster,
) -> None:
    """Annotate texts."""
    setup = asking.complete(shaping.setup(task))
    if not (inputs or text):
        raise InputError('There is no input. Give a file, a folder, - or --text "...".')
    asking.protect(writing, *inputs or (), setup.examples, shaping.instructions)
    files = [file for path in inputs or () for file in files_in(path)]

    def documents() -> Iterator[Document]:
        given = (Document(piece, f"text:{n}") for n, piece in enumerate(text or (), 1))
        read = reading.documents(setup.task, *files, labelled=bool(setup.task.given))
        return reading.select(chain(given, read))

    # A file is read through first, so that a broken line stops the run before anything is paid for.
    streams = any(
        str(x) == STDIN or (x.exists() and not (x.is_file() or x.is_dir())) for x in files
    )
    total = None if streams else sum(1 for _ in documents())
    if not streams:
        check_inputs(setup.task, documents())
    settings = asking.settings(setup, read_examples(setup, reading), reading)
    if dry_run:
        return print_estimate(estimate(setup.task, documents(), asking.model, **settings), json)
    if cluster.ray:
        failed = cluster.run(setup.task, asking.model, settings, documents, total, writing)
        raise typer.Exit(SOME_FAILED if failed else 0)
    watcher = Watcher(setup.task.name, total)
    with (
        Annotator(setup.task, asking.model, **settings) as annotator,
        watcher.summing_up(annotator.usage),
    ):
        writing.write(watcher.watch(annotator.stream(documents())))
    raise typer.Exit(SOME_FAILED if watcher.failed else 0)


@app.command("eval")
@with_groups
def evaluate(
    task: Task,
    gold: Gold,
    *,
    raw: Annotated[bool, typer.Option("--raw", help="Ignore gold's words and sentences.")] = False,
    dry_run: DryRun = False,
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
    settings = asking.settings(setup, examples, reading)
    if dry_run:
        blanks = (blank(setup.task, setup.recipe, document, raw) for document in documents)
        return print_estimate(estimate(setup.task, blanks, asking.model, **settings), json)
    watcher = Watcher(setup.task.name, len(documents))
    with (
        Annotator(setup.task, asking.model, **settings) as annotator,
        watcher.summing_up(annotator.usage),
    ):
        report, predicted = run_and_score(
            annotator, documents, labels, raw, reading.seed, watcher.watch
        )
    print_report(report, json)
    if writing.output:
        writing.write(predicted)
    raise typer.Exit(SOME_FAILED if watcher.failed else 0)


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
    rows: Rows = "annotations",
    reading: Reading,
) -> None:
    """Write documents in another format."""
    (writing := Writing(target, to, rows)).check(source)
    documents = reading.documents(Scoring().setup(task).task if task else None, source)
    writing.write(reading.select(documents))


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


@app.command()
def cache(
    action: Annotated[
        Literal["show", "prune"], typer.Argument(metavar="[show|prune]", show_default=False)
    ] = "show",
    *,
    path: Annotated[
        Path | None, typer.Option("--cache", metavar="PATH", help="If not the usual one.")
    ] = None,
    days: Annotated[
        float | None,
        typer.Option("--older-than", metavar="DAYS", min=0, help="Prune these replies; 0 for all."),
    ] = None,
    model: Annotated[
        str | None, typer.Option("--model", metavar="SPEC", help="Prune only this model's.")
    ] = None,
    json: Json = False,
) -> None:
    """Show what the cache holds, or prune it."""
    if (action == "prune") != (days is not None or model is not None):
        raise InputError(
            "To remove replies, give prune with --older-than DAYS, --model SPEC or both."
        )
    if path and not path.exists():
        raise InputError(f"There is no cache at {path}. Check the path.")
    with closing(Cache(path)) as store:
        if action == "prune":
            say(f"Removed {store.prune(days or 0, model):,} replies.")
        print_cache(store.describe(), json)

"""Put a task, a model and a recipe together."""

import logging
import weakref
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

from annotary.assembly import Asker, asker, examples_in, open_student, unseen
from annotary.concurrency import Background
from annotary.document import Document, Provenance
from annotary.errors import InputError
from annotary.formats.reader import Source
from annotary.formats.traces import TraceFile
from annotary.labelled import labelled
from annotary.models.cache import Cache, Cached
from annotary.models.meter import Metered, Usage
from annotary.models.protocol import Model
from annotary.models.spec import DEFAULT_MODEL, open_model, student_in
from annotary.recipes.files import load_recipe
from annotary.recipes.recipe import Recipe, settle
from annotary.retrieval.demonstrations import Shown
from annotary.runners import Cascading, Direct, Job
from annotary.strategies.cascade import BLOCK, Allowance, Cascade
from annotary.tasks.task import Task
from annotary.text.passages import Windows

log = logging.getLogger(__name__)

_MAX_CONCURRENCY = 1000
_AHEAD = 256


class Annotator:
    """Annotates texts for one task with one model. Call it on a text, or `stream` many.

    Args:
        task: What to find, such as `Entities(["person", "place"])`.
        model: `local:NAME-OR-FOLDER`, `openai:NAME` or `student:FOLDER`.
        examples: Labelled documents, or their file, to draw demonstrations from. A cascade is
            also fitted on them.
        recipe: How the model is asked: a `Recipe`, a built-in one's name, or a .toml file.
        shots: The most demonstrations in a prompt; overrides the recipe's.
        votes: How many prompts vote on each answer; overrides the recipe's.
        student: A student's folder. It retrieves demonstrations and, in a cascade, answers first.
        escalate: The most that a cascade sends to the model, as a share; overrides the recipe's.
        calibrate: Labelled documents, or their file, on which to calibrate scores.
        min_score: Annotations that score less are dropped.
        base_url: The address of an OpenAI-compatible server.
        params: Settings passed to the provider.
        cache: The file that keeps replies; True for the user's cache folder, False for none.
        concurrency: The most requests in flight.
        trace: A file for the prompts, replies, votes and verdicts behind each annotation; True
            keeps them in each document, as `provenance[-1].trace`.
        seed: Decides every random choice of demonstrations.
    """

    def __init__(
        self,
        task: Task,
        model: str | Model = DEFAULT_MODEL,
        *,
        examples: Source | None = None,
        recipe: Recipe | str | PathLike[str] = "default",
        shots: int | None = None,
        votes: int | None = None,
        student: str | PathLike[str] | None = None,
        escalate: float | None = None,
        calibrate: Source | None = None,
        min_score: float = 0.0,
        base_url: str | None = None,
        params: Mapping[str, Any] | None = None,
        cache: bool | str | PathLike[str] = True,
        concurrency: int | None = None,
        trace: bool | str | PathLike[str] = False,
        seed: int = 0,
    ) -> None:
        if not isinstance(task, Task):
            raise InputError('The task must be a Task, such as Entities(["person", "place"]).')
        changes: dict[str, Any] = {"shots": shots, "votes": votes, "escalate": escalate}
        changes = {name: value for name, value in changes.items() if value is not None}
        recipe = load_recipe(recipe, task.name, **changes)
        alone = student_in(model) if isinstance(model, str) else None
        _check(task, recipe, alone, student, min_score, concurrency)
        gold, checks = (None if x is None else labelled(x, task) for x in (examples, calibrate))
        _check_examples(task, gold or [])
        folder = alone or student
        pupil, task = open_student(folder, task) if folder else (None, task.fitted(gold or []))
        teacher, store = (None, None) if alone else _open(model, base_url, params or {}, cache)
        background = Background()
        self._close = weakref.finalize(self, background.close, teacher.close if teacher else None)
        self.task = task = task.prepared(gold or [], store).but(mends=recipe.mend)
        self.usage = Usage()
        """The requests and tokens so far."""
        self._background, self._recipe = background, recipe
        self._trace = None if isinstance(trace, bool) else TraceFile(Path(trace).expanduser())
        self._asker: Asker | None = None

        self._runner: Direct | Cascading
        if teacher:
            local = teacher.profile.constrains
            plan = settle(
                recipe,
                task.unit,
                local=local,
                has_examples=gold is not None,
                has_student=bool(pupil),
                seed=seed,
            )
            concurrency = concurrency or (64 if local else 8)
            if recipe.retriever == "nearest" and plan.retrieved and not pupil:
                log.info(
                    "With no student for FT-kNN, examples are retrieved by sentence embeddings."
                )
            metered = Metered(teacher, self.usage, concurrency)
            self._asker = asker(task, metered, gold, plan, concurrency, store, pupil)
            by = Provenance(task.name, teacher.profile.name, plan.record())
            job = Job(task, Windows(plan.window, plan.by_sentence), by, min_score, bool(trace))
            # Output is in order, so without slack one slow document would leave the model idle.
            self._runner = Direct(job, background, self._asker.answerer, ahead=4 * concurrency)
            if recipe.escalate is None:
                self._runner.calibrate(
                    examples_in(task, checks or [], job.windows), seed, capped=True
                )
                return
        assert pupil
        windows = Windows(pupil.card.window, pupil.card.by_sentence)
        fitting = unseen(examples_in(task, checks or gold or [], windows), pupil.card)
        if self._asker:
            job = Job(
                task,
                windows,
                replace(by, model=f"student:{folder} + {by.model}"),
                min_score,
                bool(trace),
            )
            self._runner = Cascading(
                job,
                background,
                Cascade(pupil, self._asker.answerer),
                Allowance(recipe.escalate or 0),
            )
            self._runner.fit(fitting)
        else:
            by = Provenance(task.name, f"student:{folder}", {"name": "student"})
            self._runner = Direct(
                Job(task, windows, by, min_score, bool(trace)), background, pupil, 2 * BLOCK
            )
            self._runner.calibrate(fitting, seed, capped=False)

    def __call__(self, text: str | Document) -> Document:
        """Annotate one text. Look at `.errors` of the result: a failed request does not raise."""
        (document,) = self.stream([text])
        return document

    def stream(self, texts: Iterable[str | Document]) -> Iterator[Document]:
        """Annotate texts concurrently, and yield them in order. Only a few are held at a time."""
        if isinstance(texts, str):
            raise InputError("stream takes many texts. For one, call the annotator itself.")
        if not self._close.alive:
            raise InputError("This annotator is closed. Make a new one.")
        return self._traced(self._runner.stream(map(_as_document, texts)))

    def explain(self) -> tuple[int, int]:
        """Have the model write every example's reasons now, not when each is first shown.

        They are kept in the cache. Gives the numbers of examples explained and failed.
        """
        if not (self._asker and self._asker.explainer and self._recipe.explain):
            raise InputError("This recipe shows no reasons. Give one that has explain = true.")
        shown = (Shown(example, example) for example in self._asker.examples)
        done = sum(map(bool, self._background.map(self._asker.explainer, shown, _AHEAD)))
        return done, len(self._asker.examples) - done

    def _traced(self, documents: Iterator[Document]) -> Iterator[Document]:
        return map(self._trace.take, documents) if self._trace else documents

    def _blank(self, gold: Document, raw: bool) -> Document:
        """What the model may see of gold: also its parts of speech, if the recipe shows those."""
        bare = self.task.blank(gold, raw)
        if raw or not self._recipe.pos or self.task.holds in {"tags", "arcs"}:
            return bare
        return replace(bare, words=gold.words, tags=tuple(gold.tags_in("pos").values()))

    def close(self) -> None:
        """Release the model, the connections and the cache."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _as_document(text: str | Document) -> Document:
    if not isinstance(text, str | Document):
        raise InputError(
            f"A text must be a str or a Document, not {type(text).__name__}. "
            "For many texts use stream; for a file, stream(annotary.read(path))."
        )
    return Document(text) if isinstance(text, str) else text


def _open(
    model: str | Model,
    base_url: str | None,
    params: Mapping[str, Any],
    cache: bool | str | PathLike[str],
) -> tuple[Model, Cache | None]:
    if isinstance(model, str):
        model = open_model(model, base_url, params)
    if not cache:
        return model, None
    store = Cache(None if cache is True else Path(cache).expanduser())
    return Cached(model, store), store


def _check(
    task: Task,
    recipe: Recipe,
    alone: str | None,
    student: object,
    min_score: float,
    concurrency: int | None,
) -> None:
    if recipe.paraphrases and task.holds != "verdicts":
        raise InputError(
            f"Paraphrases suit only tasks that label a whole text. The answers of {task.name} "
            "are places in the text, which a paraphrase loses. Set paraphrases to 0."
        )
    if concurrency is not None and not 1 <= concurrency <= _MAX_CONCURRENCY:
        raise InputError(f"concurrency must be between 1 and {_MAX_CONCURRENCY:,}.")
    if not 0 <= min_score <= 1:
        raise InputError("--min-score must be between 0 and 1.")
    if alone and (student or recipe.escalate is not None):
        raise InputError(
            "student:DIR runs alone. To pair it with a language model, give that as --model and "
            "the folder as --student."
        )
    if not student and (recipe.escalate is not None or recipe.retriever == "student"):
        raise InputError("This recipe needs a student. Train one, and give it with --student DIR.")


def _check_examples(task: Task, examples: list[Document]) -> None:
    if not task.has_own_labels:
        return
    found = task.labels_in(examples)
    lacking = [label.name for label in task.labels if label.name not in found]
    if found and len(lacking) == len(task.labels):
        raise InputError(
            f"The examples have none of the labels asked for. Theirs are {', '.join(found)}. "
            f"Rename them, as in --label-map {found[0]}={lacking[0]}."
        )
    if found and lacking:
        log.warning("No example shows %s, so the model may overlook it.", ", ".join(lacking))

"""Put a task, a model and a recipe together."""

import logging
import random
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Self

from annotary.assembly import examples_in, open_student, prompted, unseen
from annotary.calibration import Calibrated, fit_by_topic
from annotary.concurrency import Background, blocks
from annotary.confidence import above
from annotary.document import Document, Provenance
from annotary.errors import InputError
from annotary.formats.reader import Source
from annotary.labelled import labelled
from annotary.models.cache import Cache, Cached
from annotary.models.protocol import Model
from annotary.models.spec import DEFAULT_MODEL, open_model, student_in
from annotary.questions import Answerer, Example
from annotary.recipes import Recipe, named, settle
from annotary.retrieval.demonstrations import by_topic
from annotary.strategies.cascade import BLOCK, MAX_FITTED, Allowance, Cascade
from annotary.tasks.inquiry import Inquiry
from annotary.tasks.task import Task
from annotary.text.passages import Windows

log = logging.getLogger(__name__)

_MAX_CONCURRENCY = 1000


class Annotator:
    """Annotates texts for one task with one model. Call it on a text, or `stream` many.

    Args:
        task: What to find, such as `Entities(["person", "place"])`.
        model: `local:NAME-OR-FOLDER`, `openai:NAME` or `student:FOLDER`.
        examples: Labelled documents, or their file, to draw demonstrations from. A cascade is
            also fitted on them.
        recipe: How the model is asked.
        shots: The most demonstrations in a prompt; overrides the recipe's.
        student: A student's folder. It retrieves demonstrations and, in a cascade, answers first.
        escalate: The most that a cascade sends to the model, as a share; overrides the recipe's.
        calibrate: Labelled documents, or their file, on which to calibrate scores.
        min_score: Annotations that score less are dropped.
        base_url: The address of an OpenAI-compatible server.
        params: Settings passed to the provider.
        cache: The file that keeps replies; True for the user's cache folder, False for none.
        concurrency: The most requests in flight.
        seed: Decides every random choice of demonstrations.
    """

    def __init__(
        self,
        task: Task,
        model: str | Model = DEFAULT_MODEL,
        *,
        examples: Source | None = None,
        recipe: Recipe | str = "default",
        shots: int | None = None,
        student: str | PathLike[str] | None = None,
        escalate: float | None = None,
        calibrate: Source | None = None,
        min_score: float = 0.0,
        base_url: str | None = None,
        params: Mapping[str, Any] | None = None,
        cache: bool | str | PathLike[str] = True,
        concurrency: int | None = None,
        seed: int = 0,
    ) -> None:
        changes: dict[str, Any] = {"shots": shots, "escalate": escalate}
        recipe = replace(named(recipe), **{k: v for k, v in changes.items() if v is not None})
        alone = student_in(model) if isinstance(model, str) else None
        _check(task, recipe, alone, student, min_score, concurrency)
        gold, checks = (None if x is None else labelled(x, task) for x in (examples, calibrate))
        _check_examples(task, gold or [])
        folder = alone or student
        pupil, task = open_student(folder, task) if folder else (None, task.fitted(gold or []))
        teacher = (
            None
            if alone
            else open_model(model, base_url, params or {})
            if isinstance(model, str)
            else model
        )
        store = (
            Cache(None if cache is True else Path(cache).expanduser())
            if cache and teacher
            else None
        )
        teacher = Cached(teacher, store) if teacher and store else teacher
        self._background = Background()
        self._close = weakref.finalize(
            self, self._background.close, teacher.close if teacher else None
        )
        self.task = task.prepared(gold or [], store)
        self._min_score = min_score
        self._cascade: Cascade | None = None

        self._answerer: Answerer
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
            self._answerer = prompted(self.task, teacher, gold, plan, concurrency, store, pupil)
            self._windows = Windows(plan.window, plan.by_sentence)
            self._provenance = Provenance(task.name, teacher.profile.name, plan.record())
            # Output is in order, so without slack one slow document would leave the model idle.
            self._ahead = 4 * concurrency
        if pupil and (alone or recipe.escalate is not None):
            self._windows = Windows(pupil.card.window, pupil.card.by_sentence)
            fitting = unseen(
                examples_in(self.task, checks or gold or [], self._windows), pupil.card
            )
            if teacher:
                by = f"student:{folder} + {teacher.profile.name}"
                self._provenance = replace(self._provenance, model=by)
                self._cascade = Cascade(pupil, self._answerer)
                self._allowance = Allowance(recipe.escalate or 0)
                self._fit(self._cascade, fitting if recipe.escalate else [])
            else:
                self._answerer, self._ahead = pupil, 2 * BLOCK
                self._provenance = Provenance(task.name, f"student:{folder}", {"name": "student"})
                self._calibrate(fitting)
        elif checks:
            self._calibrate(_capped(examples_in(self.task, checks, self._windows), seed))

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
        documents = map(_as_document, texts)
        if self._cascade:
            return self._in_blocks(self._cascade, documents, self._allowance)
        return self._background.map(
            partial(self._annotate, answerer=self._answerer), documents, self._ahead
        )

    def close(self) -> None:
        """Release the model, the connections and the cache."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _in_blocks(
        self,
        cascade: Cascade,
        documents: Iterable[Document],
        allowance: Allowance,
        replay: bool = False,
    ) -> Iterator[Document]:
        job = partial(cascade.annotate, run=self._annotate, allowance=allowance, replay=replay)
        for block in self._background.map(job, blocks(documents, BLOCK), 1):
            yield from block

    def _by_share(
        self, documents: Sequence[Document]
    ) -> Iterator[tuple[Allowance | None, Iterator[Document]]]:
        """The run itself and then, for a cascade, runs at lower shares that cost no request."""
        if not (cascade := self._cascade):
            yield None, self.stream(documents)
            return
        cascade.heard, share = {}, self._allowance.share
        try:
            for lower in [share, *(n / 10 for n in range(9, -1, -1) if n / 10 < share)]:
                allowance = Allowance(lower)
                yield allowance, self._in_blocks(cascade, documents, allowance, lower < share)
        finally:
            cascade.heard = None

    async def _annotate(self, document: Document, answerer: Answerer) -> Document:
        task, inquiry = self.task, Inquiry(answerer, self._windows, self._provenance)
        lack = document.text.strip() and task.lacks(document)
        document = task.cleared(document)
        if lack:
            inquiry.fail("missing_input", lack, 0, len(document.text))
        elif document.text.strip():
            document = await task.annotate(document, inquiry)
        if self._min_score:
            document = above(document, task.name, self._min_score)
            if (
                any(x.score is None for x in getattr(document, task.holds) if x.layer == task.name)
                and not inquiry.scored
            ):
                inquiry.note("This model gives no scores, so --min-score dropped nothing.")
        return inquiry.close(document, task.name)

    def _fit(self, cascade: Cascade, examples: Sequence[Example]) -> None:
        if requests := sum(min(len(pool), MAX_FITTED) for pool in by_topic(examples).values()):
            log.info("Fitting the cascade, with %d requests.", requests)
            list(self._background.map(cascade.fit, [examples], 1))

    def _calibrate(self, examples: Sequence[Example]) -> None:
        if lessons := [lesson for example in examples for lesson in example]:
            log.info("Calibrating on %d examples.", len(examples))
            (answers,) = self._background.map(
                self._answerer.answer, [[x.question for x in lessons]], 1
            )
            self._answerer = Calibrated(self._answerer, fit_by_topic(lessons, answers))


def _as_document(text: str | Document) -> Document:
    if not isinstance(text, str | Document):
        raise InputError(
            f"A text must be a str or a Document, not {type(text).__name__}. "
            "For many texts use stream; for a file, stream(annotary.read(path))."
        )
    return Document(text) if isinstance(text, str) else text


def _capped(examples: Sequence[Example], seed: int) -> list[Example]:
    pools = by_topic(examples).values()
    return [
        x for pool in pools for x in random.Random(seed).sample(pool, min(len(pool), MAX_FITTED))
    ]


def _check(
    task: Task,
    recipe: Recipe,
    alone: str | None,
    student: object,
    min_score: float,
    concurrency: int | None,
) -> None:
    if not isinstance(task, Task):
        raise InputError('The task must be a Task, such as Entities(["person", "place"]).')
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

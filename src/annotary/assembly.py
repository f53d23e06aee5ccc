"""Build the answerers that an annotator uses: one that prompts a model, and a student."""

import logging
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from annotary.document import Document
from annotary.errors import InputError
from annotary.models.cache import Cache
from annotary.models.pretrained import require_local_extra
from annotary.models.protocol import Model
from annotary.prompting.hints import Hints
from annotary.prompting.prompted import Prompted
from annotary.prompting.reply import Manner
from annotary.questions import Example, examples_of
from annotary.recipes import Plan
from annotary.retrieval.demonstrations import Demonstrations, RandomRetriever, Retriever, by_topic
from annotary.retrieval.embeddings import EmbeddingRetriever, Encoder
from annotary.retrieval.lexical import LexicalRetriever
from annotary.retrieval.tuned import TunedRetriever
from annotary.student.card import Card, digest, read_card
from annotary.tasks.task import Task
from annotary.text.passages import Windows

if TYPE_CHECKING:
    from annotary.student.answerer import Student

log = logging.getLogger(__name__)

_LESSON_WINDOWS = {"window": 600, "sentence": 600, "document": 1200}


def examples_in(task: Task, documents: Sequence[Document], windows: Windows) -> list[Example]:
    return [example for gold in documents for example in examples_of(task.lessons(gold, windows))]


def prompted(
    task: Task,
    model: Model,
    documents: Sequence[Document] | None,
    plan: Plan,
    concurrency: int,
    cache: Cache | None,
    student: "Student | None",
) -> Prompted:
    def index(pool: Sequence[Example]) -> Retriever:
        if plan.retriever == "student" and student:
            return TunedRetriever(pool, student)
        if plan.retriever == "embeddings":
            return EmbeddingRetriever(pool, Encoder(plan.encoder, cache))
        return (
            RandomRetriever(pool, plan.seed)
            if plan.retriever == "random"
            else LexicalRetriever(pool)
        )

    if documents is None:
        pools = by_topic(examples_of(task.bundled_lessons())).values()
        shown = [example for pool in pools for example in pool[: plan.shots]]
    else:
        shown = examples_in(task, documents, Windows(_LESSON_WINDOWS[task.unit], plan.by_sentence))
        if not shown:
            raise InputError(
                "The examples are all empty, failed or too long to show. Give others, or none."
            )
    return Prompted(
        model,
        Manner(json=plan.style == "json", forced=model.profile.constrains),
        Demonstrations(shown, index, plan.shots, plan.retrieved, plan.seed),
        Hints(lesson for example in shown for lesson in example if plan.cues),
        concurrency,
    )


def open_student(path: str | PathLike[str], task: Task) -> tuple["Student", Task]:
    """The student, and the task with the labels and schema that it learned."""
    card = read_card(folder := Path(path).expanduser())
    if card.task != task.name:
        raise InputError(
            f"The student in {path} was trained for {card.task}, not {task.name}. Train another."
        )
    learned = task.with_schema(card.settings)
    if task.has_own_labels and set(task.names) != set(learned.names):
        raise InputError(
            f"The student in {path} has the labels {', '.join(learned.names)}, not "
            f"{', '.join(task.names)}. Leave out --labels, or train another."
        )
    require_local_extra("A student")
    from annotary.student.answerer import Student

    if task.has_own_labels:
        learned = learned.with_labels(
            sorted(task.labels, key=lambda x: learned.names.index(x.name))
        )
    return Student.load(folder, card), learned


def unseen(examples: Sequence[Example], card: Card) -> list[Example]:
    """The examples that did not train the student. On the others it is too good to be true."""
    seen = set(card.trained_on)
    kept = [x for x in examples if digest(x[0].question.passage.source) not in seen]
    if len(kept) < len(examples):
        log.warning(
            "%d of %d examples trained the student, so they are left out of fitting%s.",
            len(examples) - len(kept),
            len(examples),
            "" if kept else ", and the defaults apply. Give some others",
        )
    return kept

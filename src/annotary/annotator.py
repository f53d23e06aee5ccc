"""Put a task, a model and a recipe together."""

import logging
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

from annotary.concurrency import Background
from annotary.document import Document, Provenance
from annotary.errors import InputError
from annotary.formats.reader import Source
from annotary.labelled import labelled
from annotary.models.cache import Cache, Cached
from annotary.models.protocol import Model
from annotary.models.spec import DEFAULT_MODEL, open_model
from annotary.prompting.hints import Hints
from annotary.prompting.prompted import Prompted
from annotary.prompting.reply import Manner
from annotary.questions import Example, examples_of
from annotary.recipes import Plan, Recipe, named, settle
from annotary.retrieval.demonstrations import Demonstrations, RandomRetriever, Retriever, by_topic
from annotary.retrieval.embeddings import EmbeddingRetriever, Encoder
from annotary.retrieval.lexical import LexicalRetriever
from annotary.tasks.inquiry import Inquiry
from annotary.tasks.task import Task
from annotary.text.passages import Windows

log = logging.getLogger(__name__)

_LESSON_WINDOWS = {"window": 600, "sentence": 600, "document": 1200}
_MAX_CONCURRENCY = 1000


class Annotator:
    """Annotates texts for one task with one model. Call it on a text, or `stream` many.

    Args:
        task: What to find, such as `Entities(["person", "place"])`.
        model: `local:NAME-OR-FOLDER` or `openai:NAME`.
        examples: Labelled documents, or their file, to draw demonstrations from.
        recipe: How the model is asked.
        shots: The most demonstrations in a prompt; overrides the recipe's.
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
        base_url: str | None = None,
        params: Mapping[str, Any] | None = None,
        cache: bool | str | PathLike[str] = True,
        concurrency: int | None = None,
        seed: int = 0,
    ) -> None:
        recipe = named(recipe) if shots is None else replace(named(recipe), shots=shots)
        if concurrency is not None and not 1 <= concurrency <= _MAX_CONCURRENCY:
            raise InputError(f"concurrency must be between 1 and {_MAX_CONCURRENCY:,}.")
        if not isinstance(task, Task):
            raise InputError('The task must be a Task, such as Entities(["person", "place"]).')
        gold = None if examples is None else labelled(examples, task)
        _check_examples(task, gold or [])
        task = task.fitted(gold or [])
        if isinstance(model, str):
            model = open_model(model, base_url, params or {})
        local = model.profile.constrains
        plan = settle(recipe, task.unit, local=local, has_examples=gold is not None, seed=seed)

        store = Cache(None if cache is True else Path(cache).expanduser()) if cache else None
        model = Cached(model, store) if store else model
        self._background = Background()
        self._close = weakref.finalize(self, self._background.close, model.close)
        self.task = task.prepared(gold or [], store)
        shown = _examples(self.task, gold, plan)
        demonstrations = Demonstrations(
            shown, lambda pool: _index(pool, plan, store), plan.shots, plan.retrieved, seed
        )
        concurrency = concurrency or (64 if local else 8)
        hints = Hints(lesson for example in shown for lesson in example if plan.cues)
        manner = Manner(json=plan.style == "json", forced=local)
        self._answerer = Prompted(model, manner, demonstrations, hints, concurrency)
        self._windows = Windows(plan.window, plan.by_sentence)
        self._provenance = Provenance(task.name, model.profile.name, plan.record())
        # Output is in order, so without slack one slow document would leave the model idle.
        self._ahead = 4 * concurrency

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
        return self._background.map(self._annotate, map(_as_document, texts), self._ahead)

    async def _annotate(self, document: Document) -> Document:
        task, inquiry = self.task, Inquiry(self._answerer, self._windows, self._provenance)
        lack = document.text.strip() and task.lacks(document)
        document = task.cleared(document)
        if lack:
            inquiry.fail("missing_input", lack, 0, len(document.text))
        elif document.text.strip():
            document = await task.annotate(document, inquiry)
        return inquiry.close(document, task.name)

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


def _examples(task: Task, documents: list[Document] | None, plan: Plan) -> list[Example]:
    if documents is None:
        pools = by_topic(examples_of(task.bundled_lessons())).values()
        return [example for pool in pools for example in pool[: plan.shots]]
    windows = Windows(_LESSON_WINDOWS[task.unit], plan.by_sentence)
    examples = [x for gold in documents for x in examples_of(task.lessons(gold, windows))]
    if not examples:
        raise InputError(
            "The examples are all empty, failed or too long to show. Give others, or none."
        )
    return examples


def _index(lessons: Sequence[Example], plan: Plan, cache: Cache | None) -> Retriever:
    if plan.retriever == "embeddings":
        return EmbeddingRetriever(lessons, Encoder(plan.encoder, cache))
    if plan.retriever == "random":
        return RandomRetriever(lessons, plan.seed)
    return LexicalRetriever(lessons)

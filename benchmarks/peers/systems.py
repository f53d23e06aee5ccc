"""Run one system on one job."""

import json
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from annotary import Annotator, Document, Entities, train
from benchmarks.corpora import SMALL_MODEL
from benchmarks.peers.data import Job
from benchmarks.peers.install import peers_python
from benchmarks.peers.relay import Call, relay

SLOTS = 4
"""The requests that the server works on at once, and that each system has in flight."""
ESCALATE = 0.3


class Run(NamedTuple):
    spans: list[list[tuple[int, int, str]]]
    failed: list[bool]
    tokens_in: int
    tokens_out: int
    seconds: float
    once: str = ""
    """What was spent before the first sentence."""


def peer(name: str, job: Job, server: str) -> Run:
    """Neither peer reports a failure, so the replies themselves tell."""
    command = [peers_python(), "-W", "ignore", Path(__file__).with_name("driver.py"), name]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with relay(server, job.reply) as (url, calls), subprocess.Popen(command, **pipes) as driver:

        def ask(texts: list[str]) -> list[list[tuple[int, int, str]]]:
            print(json.dumps(texts), file=driver.stdin, flush=True)
            return json.loads(driver.stdout.readline())

        examples = [(x.text, _spans(x)) for x in job.examples]
        settings = {"url": url, "definitions": job.definitions, "examples": examples}
        print(json.dumps(settings | {"workers": SLOTS}), file=driver.stdin)
        ask(job.warm_up)
        calls.clear()
        began = time.perf_counter()
        spans = ask([document.text for document in job.gold])
        seconds = time.perf_counter() - began
    ending, readable = _REPLIES[name]
    read = [call.prompt.strip() for call in calls if not call.cut_off and readable(call.reply)]
    failed = [not any(x.endswith(ending.format(gold.text)) for x in read) for gold in job.gold]
    return Run(spans, failed, *_tokens(calls), seconds)


_REPLIES: dict[str, tuple[str, Callable[[str], bool]]] = {
    "spacy-llm": (
        "Paragraph: {}\nAnswer:",
        lambda reply: not reply.strip() or any(x.count("|") == 3 for x in reply.splitlines()),
    ),
    "LangExtract": ("Q: {}\nA:", lambda reply: reply.strip().endswith("}")),
}


def served(job: Job, server: str) -> Run:
    with relay(server, job.reply) as (url, _):
        settings = {"base_url": url, "concurrency": SLOTS, "timeout": 600}
        return _annotary(job, "openai:model", examples=job.examples, **settings)


def local(job: Job) -> Run:
    return _annotary(job, SMALL_MODEL, examples=job.examples)


def student(job: Job, folder: Path) -> Run:
    began = time.perf_counter()
    train(Entities(job.definitions), job.labelled, folder)
    minutes = (time.perf_counter() - began) / 60
    return _annotary(job, f"student:{folder}")._replace(once=f"{minutes:.0f} minutes of training")


def cascade(job: Job, folder: Path) -> Run:
    return _annotary(job, SMALL_MODEL, examples=job.labelled, student=folder, escalate=ESCALATE)


def _annotary(job: Job, model: str, **settings: object) -> Run:
    """It gets the bare texts, as the peers do."""
    with Annotator(Entities(job.definitions), model, cache=False, **settings) as annotator:
        fitting = annotator.usage.take()
        list(annotator.stream(job.warm_up))
        annotator.usage.take()
        began = time.perf_counter()
        done = list(annotator.stream(document.text for document in job.gold))
        seconds, usage = time.perf_counter() - began, annotator.usage
    spent = fitting.input_tokens + fitting.output_tokens
    return Run(
        list(map(_spans, done)),
        [bool(document.errors) for document in done],
        usage.input_tokens,
        usage.output_tokens,
        seconds,
        f"{spent:,} tokens of fitting" if spent else "",
    )


def _spans(document: Document) -> list[tuple[int, int, str]]:
    return [(span.start, span.end, span.label) for span in document.spans]


def _tokens(calls: list[Call]) -> tuple[int, int]:
    return sum(x.tokens_in for x in calls), sum(x.tokens_out for x in calls)

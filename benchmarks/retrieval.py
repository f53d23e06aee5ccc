"""Retrieval from a large pool: the time to index it, and to write each prompt.

The pool is CoNLL's training sentences, repeated with a number after each to make them distinct.
"""

import resource
import sys
import time
from dataclasses import replace
from itertools import cycle, islice

from annotary import Annotator, Entities, read
from annotary.models.protocol import Profile, Reply, Request
from benchmarks.corpora import CONLL_DEV, CONLL_TRAIN, sample

QUESTIONS = 1000


class Silent:
    def __init__(self, local: bool) -> None:
        self.profile = Profile("silent", "silent", constrains=local)

    async def complete(self, request: Request) -> Reply:
        return Reply("none" if self.profile.constrains else '{"entities": []}')

    async def close(self) -> None:
        pass


def main(size: int) -> None:
    pool = [
        replace(document, text=f"{document.text} {n}", words=(), sentences=())
        for n, document in enumerate(islice(cycle(read(CONLL_TRAIN)), size))
    ]
    texts = [document.text for document in sample(CONLL_DEV, QUESTIONS)]
    for name, local in ("a served model", False), ("a local model, with cues", True):
        began = time.perf_counter()
        with Annotator(Entities(), Silent(local), examples=pool, cache=False) as annotator:
            indexed = time.perf_counter()
            assert not any(document.errors for document in annotator.stream(texts))
            each = (time.perf_counter() - indexed) / QUESTIONS
        print(f"{name}: {size:,} indexed in {indexed - began:.1f} s; {1000 * each:.1f} ms a text")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} MB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)

"""`local:` beside a plain `generate` loop, on the same weights and prompts. Loading is not timed.

The second row decodes freely, as `generate` does, so that only the engine differs.
"""

import asyncio
import sys
import time
from dataclasses import replace

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from annotary import Annotator, Entities, evaluate, read
from annotary.models.protocol import Message, Model, Reply, Request
from annotary.models.spec import open_model
from benchmarks.corpora import CONLL_DEV, CONLL_TRAIN, SMALL_MODEL, sample

MAX_TOKENS = 256  # Unconstrained, a small model may repeat itself without end.
WARM_UP = Request((Message("user", "Hello."),), 4)


class Engine:
    """Lends one loaded model to several annotators."""

    def __init__(self, model: Model, constrained: bool) -> None:
        self.profile = model.profile
        self._model = model
        self._constrained = constrained

    async def complete(self, request: Request) -> Reply:
        free = replace(request, constraint=None, max_tokens=MAX_TOKENS)
        return await self._model.complete(request if self._constrained else free)

    async def close(self) -> None:
        pass


class Generate(Engine):
    def __init__(self, like: Model, dtype: torch.dtype) -> None:
        super().__init__(like, constrained=False)
        name = SMALL_MODEL.partition(":")[2]
        self._tokenizer = AutoTokenizer.from_pretrained(name)
        self._network = AutoModelForCausalLM.from_pretrained(name, dtype=dtype)

    async def complete(self, request: Request) -> Reply:
        inputs = self._tokenizer.apply_chat_template(
            [message._asdict() for message in request.messages],
            add_generation_prompt=True,
            return_tensors="pt",
        )
        tokens = self._network.generate(**inputs, max_new_tokens=MAX_TOKENS, do_sample=False)
        reply = tokens[0, inputs["input_ids"].shape[1] :]
        return Reply(self._tokenizer.decode(reply, skip_special_tokens=True))


class Whole(Engine):
    """A reply at the limit is taken as it stands, as a plain loop would take it."""

    async def complete(self, request: Request) -> Reply:
        return replace(await super().complete(request), finish="stop")


def main(size: int) -> None:
    gold, train = sample(CONLL_DEV, size), list(read(CONLL_TRAIN))
    local = open_model(SMALL_MODEL, None, {})
    engines = {
        "local": lambda: Engine(local, constrained=True),
        "local, unconstrained": lambda: Whole(local, constrained=False),
        "generate, float32": lambda: Generate(local, torch.float32),
        "generate, bfloat16": lambda: Generate(local, torch.bfloat16),
    }
    for name, make in engines.items():
        asyncio.run((engine := make()).complete(WARM_UP))
        with Annotator(Entities(), engine, examples=train, cache=False) as annotator:
            began = time.perf_counter()
            report = evaluate(annotator, gold)
            seconds = (time.perf_counter() - began) / size
        print(f"{name}: {seconds:.2f} s a sentence, F1 {report.score:.1f}", flush=True)
    asyncio.run(local.close())


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 60)

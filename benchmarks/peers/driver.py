"""Run one peer. This runs in the peers' environment, not annotary's.

It reads a line of settings, and then answers each line of texts with a line of their spans.
"""

import json
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

Spans = list[tuple[int, int, str]]
Peer = Callable[[list[str]], list[Spans]]


def spacy_llm(url: str, definitions: dict[str, str], examples: list[Any], workers: int) -> Peer:
    """`NER.v3`, with definitions and examples. The reasons are those that it writes by itself.

    Its OpenAI client always calls api.openai.com first, so the Azure one stands in. It has no
    concurrency of its own, so threads give it as much as the others have.
    """
    import spacy

    shown = [
        {
            "text": text,
            "spans": [
                {"text": text[a:b], "is_entity": True, "label": label, "reason": f"is a {label}"}
                for a, b, label in spans
            ],
        }
        for text, spans in examples
    ]
    spacy.registry.misc.register("examples", func=lambda: lambda: shown)
    os.environ["AZURE_OPENAI_KEY"] = "unused"
    task = {
        "@llm_tasks": "spacy.NER.v3",
        "labels": list(definitions),
        "label_definitions": definitions,
        "examples": {"@misc": "examples"},
    }
    model = {
        "@llm_models": "spacy.Azure.v1",
        "name": "model",
        "deployment_name": "model",
        "base_url": url,
        "model_type": "chat",
        "max_request_time": 600,
    }
    nlp = spacy.blank("en")
    nlp.add_pipe("llm", config={"task": task, "model": model})

    def annotate(texts: list[str]) -> list[Spans]:
        with ThreadPoolExecutor(workers) as threads:
            done = list(threads.map(nlp, texts))
        return [[(x.start_char, x.end_char, x.label_) for x in doc.ents] for doc in done]

    return annotate


def langextract(url: str, definitions: dict[str, str], examples: list[Any], workers: int) -> Peer:
    """The OpenAI provider, with the JSON schema that it derives from the examples."""
    import langextract as lx
    from langextract.prompt_validation import PromptValidationLevel

    shown = [
        lx.data.ExampleData(text, [lx.data.Extraction(label, text[a:b]) for a, b, label in spans])
        for text, spans in examples
    ]
    description = (
        "Extract the named entities in order of appearance. Use the exact text; do not paraphrase "
        "or overlap entities. The classes are:\n"
    ) + "\n".join(f"{name}: {meaning}" for name, meaning in definitions.items())
    provider = {"api_key": "unused", "base_url": url, "max_workers": workers, "temperature": 0}

    def annotate(texts: list[str]) -> list[Spans]:
        done = lx.extract(
            [lx.data.Document(text) for text in texts],
            prompt_description=description,
            examples=shown,
            config=lx.factory.ModelConfig("model", "OpenAILanguageModel", provider),
            batch_length=len(texts),
            max_workers=workers,
            show_progress=False,
            # Its check of the examples crashes on one that has no entity.
            prompt_validation_level=PromptValidationLevel.OFF,
        )
        return [
            [
                (x.char_interval.start_pos, x.char_interval.end_pos, x.extraction_class)
                for x in document.extractions
                if x.char_interval
            ]
            for document in done
        ]

    return annotate


if __name__ == "__main__":
    peer = {"spacy-llm": spacy_llm, "LangExtract": langextract}[sys.argv[1]](**json.loads(input()))
    for line in sys.stdin:
        print(json.dumps(peer(json.loads(line))), flush=True)

"""spacy-llm's and LangExtract's sentences a second. It runs in their environment, not annotary's.

Give the server's address, and the number of sentences.
"""

import os
import sys
import time

import langextract
import spacy
from langextract.providers.openai import OpenAILanguageModel


def main(url: str, count: int) -> None:
    texts = [f"On day {n} the ferry left Oslo in the rain." for n in range(count)]
    os.environ["OPENAI_API_KEY"] = "unused"
    model = {"@llm_models": "spacy.Azure.v1", "name": "x", "deployment_name": "x", "base_url": url}
    os.environ["AZURE_OPENAI_KEY"] = "unused"
    task = {"@llm_tasks": "spacy.NER.v3", "labels": ["person", "place"]}
    nlp = spacy.blank("en")
    nlp.add_pipe("llm", config={"task": task, "model": model | {"model_type": "chat"}})
    began = time.perf_counter()
    found = sum(len(doc.ents) for doc in nlp.pipe(texts))
    print(f"spacy-llm: {count / (time.perf_counter() - began):.0f} a second, {found} found")

    example = langextract.data.ExampleData(
        "Rome fell.", [langextract.data.Extraction("place", "Rome")]
    )
    for workers in 1, 10, 32:
        began = time.perf_counter()
        done = langextract.extract(
            [langextract.data.Document(text) for text in texts],
            prompt_description="Find the people and the places.",
            examples=[example],
            model=OpenAILanguageModel("x", api_key="unused", base_url=url, max_workers=workers),
            use_schema_constraints=False,
            batch_length=10 * workers,
            max_workers=workers,
            show_progress=False,
        )
        found = sum(len(document.extractions) for document in done)
        rate = count / (time.perf_counter() - began)
        print(f"LangExtract, {workers} workers: {rate:.0f} a second, {found} found")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))

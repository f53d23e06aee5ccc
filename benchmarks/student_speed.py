"""A student beside a `transformers` pipeline with the same weights. Loading is not timed.

Run `benchmarks.students conll-1000` first. The pipeline lacks the student's vectors for word
shapes, so only its speed can be compared.
"""

import time
from collections.abc import Callable, Iterable

from transformers import AutoConfig, AutoModelForTokenClassification, pipeline

from annotary import Annotator, Entities
from annotary.student.card import read_card
from annotary.student.network import load_network
from benchmarks import students
from benchmarks.corpora import CONLL_DEV, sample

SENTENCES = 1000


def rate(annotate: Callable[[list[str]], Iterable[object]], texts: list[str]) -> float:
    list(annotate(["Warm up."]))
    began = time.perf_counter()
    return len(list(annotate(texts))) / (time.perf_counter() - began)


def main() -> None:
    folder, texts = students.FOLDER / "conll-1000", [x.text for x in sample(CONLL_DEV, SENTENCES)]
    network = load_network(folder, card := read_card(folder))
    tags = ["O", *(f"{x}-{label}" for label in card.heads["entities"].labels for x in "BI")]
    config = AutoConfig.from_pretrained(folder, id2label=dict(enumerate(tags)))
    model = AutoModelForTokenClassification.from_config(config).eval()
    model.base_model.load_state_dict(network.encoder.network.state_dict())
    model.classifier.load_state_dict(network.heads[0].out.state_dict())
    tagger = pipeline(
        "token-classification",
        model,
        tokenizer=network.encoder.tokenizer,
        aggregation_strategy="first",
    )
    with Annotator(Entities(), f"student:{folder}") as annotator:
        print(f"student: {rate(annotator.stream, texts):.0f} sentences a second")
    print(f"pipeline: {rate(tagger, texts):.0f}")
    print(f"pipeline, batches of 32: {rate(lambda x: tagger(x, batch_size=32), texts):.0f}")


if __name__ == "__main__":
    main()

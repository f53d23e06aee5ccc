"""The scorer beside published figures: GPT4NER's five runs, and conlleval's own example."""

from pathlib import Path

from annotary import Entities, score
from annotary.formats.reader import read_with
from annotary.formats.source import Options
from annotary.scoring.spans import MATCHES
from benchmarks.corpora import DATA

# Precision, recall and F1: strict, relaxed, then both without types. GPT4NER's tables 2, 4, 8, 9.
PUBLISHED = {
    "gpt4ner_conll03/full.tsv": (
        "79.20 87.52 83.15  81.56 90.12 85.63  83.93 92.74 88.12  88.13 97.38 92.52"
    ),
    "gpt4ner_conll03/no_pos.tsv": (
        "78.24 86.05 81.96  80.96 89.04 84.81  82.58 90.83 86.51  87.69 96.44 91.85"
    ),
    "gpt4ner_conll03/no_definitions.tsv": (
        "77.64 86.99 82.05  80.50 90.19 85.07  82.08 91.96 86.74  86.66 97.10 91.58"
    ),
    "gpt4ner_conll03/no_cot.tsv": (
        "75.57 81.82 78.57  77.66 84.08 80.74  86.03 93.15 89.45  89.84 97.27 93.41"
    ),
    "gpt4ner_conll03/no_examples.tsv": (
        "23.12 46.09 30.79  32.83 65.46 43.73  31.90 63.60 42.49  46.67 93.04 62.16"
    ),
    "conlleval/output.txt": "68.83 80.83 74.35",
}


def figures(path: Path) -> list[str]:
    gold, predicted = (read_with(path, Options(tag_column=at), "conll", "utf-8") for at in (-2, -1))
    scores = score(Entities(), gold, predicted).scores
    return [f"{scores[match][x]:.2f}" for match in MATCHES for x in ("precision", "recall", "f1")]


if __name__ == "__main__":
    for name, line in PUBLISHED.items():
        published = line.split()
        ours = figures(DATA / "reference" / name)[: len(published)]
        print(name, *ours, "equal" if ours == published else f"DIFFERENT from {line}")

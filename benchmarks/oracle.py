"""What prompts, readers, grounding and scorers lose when a scripted model writes gold's answers.

Give the most documents to take from each corpus; the default is all.
"""

import sys
from collections.abc import Iterable

from annotary import (
    NLI,
    POS,
    QA,
    Annotator,
    Choice,
    Dependencies,
    Document,
    Entities,
    Events,
    Recipe,
    Relations,
    Report,
    Roles,
    Sentiment,
)
from annotary.evaluation import compare, select
from annotary.extend import Task, Windows
from annotary.labelled import labelled
from annotary.models.protocol import Profile, Reply, Request
from annotary.prompting.hints import Hints
from annotary.prompting.prompt import demonstrate, write_request
from annotary.prompting.reply import Manner
from annotary.questions import examples_of
from benchmarks.corpora import DATA

WINDOW = 3000
SYMMETRIC = ["COMPARE", "CONJUNCTION"]
CORPORA: list[tuple[Task, str]] = [
    (Entities(), "ner/conll2003/eng.testa"),
    (Entities(), "ner/wnut17/emerging.dev.conll"),
    (Entities(), "ner/crossner_ai/dev.txt"),
    (Entities(), "ner/crossner_music/dev.txt"),
    (Entities(), "ner/conll2002_es/esp.testa"),
    (Entities(), "ner/resume_zh/dev.char.bmes"),
    (Entities(), "srl/layouts/conll2012_sample.gold_conll"),
    (Entities(nested=True), "relations/scierc/dev.json"),
    (Relations(), "relations/conll04/conll04_dev.json"),
    (Relations(given="entities"), "relations/conll04/conll04_dev.json"),
    (Relations(symmetric=SYMMETRIC), "relations/scierc/dev.json"),
    (Events(), "events/phee/dev.json"),
    (Events(), "events/casie"),
    (POS(), "ud/en_ewt/en_ewt-ud-dev.conllu"),
    (POS("penn"), "ud/en_ewt/en_ewt-ud-dev.conllu"),
    (POS(), "ud/tweebank_v2/en-ud-tweet-dev.conllu"),
    (POS(), "ud/fr_sequoia/fr_sequoia-ud-dev.conllu"),
    (POS(), "ner/conll2003/eng.testa"),
    (Dependencies(), "ud/en_ewt/en_ewt-ud-dev.conllu"),
    (Dependencies(), "ud/tweebank_v2/en-ud-tweet-dev.conllu"),
    (Dependencies(), "ud/fr_sequoia/fr_sequoia-ud-dev.conllu"),
    (Roles(), "srl/propbank_ewt/dev.gold_conll"),
    (Roles(given="predicates"), "srl/propbank_ewt/dev.gold_conll"),
    (Roles(), "srl/up_en_ewt/en_ewt-up-dev.conllu"),
    (Roles(), "srl/layouts/conll2009_sample.conll"),
    (Roles(), "srl/layouts/conll2012_sample.gold_conll"),
    (QA(), "qa/squad_v2/dev-v2.0.half.json"),
    (QA(), "qa/mrqa/NewsQA_sample.jsonl"),
    (QA(free=True), "qa/triviaqa/qa/web-dev.json"),
    (QA(free=True), "qa/triviaqa/qa/wikipedia-dev.json"),
    (Choice(), "choice/commonsenseqa/dev_rand_split.jsonl"),
    (Choice(), "choice/strategyqa/dev.json"),
    (NLI(), "nli/rte/dev.tsv"),
    (NLI(), "nli/commitmentbank/val.jsonl"),
    (Sentiment(), "sentiment/sst2/stsa.binary.dev"),
    (Sentiment(), "sentiment/sst2/glue_dev.tsv"),
    (Sentiment(), "sentiment/imdb/dev.tsv"),
    (Sentiment(), "sentiment/yelp/sentiment.dev"),
    (Sentiment(), "sentiment/yelp/polarity_train_sample.csv"),
]


class Oracle:
    """Knows one gold document at a time, and answers as a demonstration of it would."""

    profile = Profile("oracle", "oracle")

    def __init__(self, style: str) -> None:
        self._manner = Manner(json=style == "json")

    def learn(self, task: Task, gold: Document) -> None:
        self._replies = {}
        for example in examples_of(task.lessons(gold, Windows(WINDOW))):
            group = [lesson.question for lesson in example]
            prompt = write_request(group, [], self._manner, Hints()).messages
            self._replies[prompt] = demonstrate(example, self._manner, mixed=False)[1].content
        # A long document's lesson is about one window. Its label holds for the others too.
        self._otherwise = "no answer"
        if task.holds == "verdicts":
            self._otherwise = gold.verdicts_in(task.name)[0].label

    async def complete(self, request: Request) -> Reply:
        return Reply(self._replies.get(request.messages, self._otherwise))

    async def close(self) -> None:
        pass


def predict(task: Task, gold: list[Document], style: str) -> tuple[Task, list[Document]]:
    oracle, recipe = Oracle(style), Recipe(style=style, shots=0, window=WINDOW)
    predicted = []
    with Annotator(task, oracle, examples=gold, recipe=recipe, cache=False) as annotate:
        for document in gold:
            oracle.learn(annotate.task, document)
            predicted.append(annotate(annotate.task.blank(document)))
    return annotate.task, predicted


def measure(task: Task, corpus: str, styles: Iterable[str], most: int | None) -> list[Report]:
    gold = list(select(labelled(DATA / corpus, task), None, most, 0))
    runs = (predict(task, gold, style) for style in styles)
    return [compare(x, zip(gold, y, strict=True), x.labels_in(gold), 0) for x, y in runs]


if __name__ == "__main__":
    for task, corpus in CORPORA:
        reports = measure(
            task, corpus, ["json", "lines"], int(sys.argv[1]) if sys.argv[1:] else None
        )
        scores = " / ".join(f"{report.score:.2f} ({report.failed} failed)" for report in reports)
        print(task.name, corpus, reports[0].documents, reports[0].metric, scores, flush=True)

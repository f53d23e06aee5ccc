"""What windows and grounding lose when a scripted model is perfect, but groups mentions by type."""

import json

from annotary import Annotator, Document, Entities, Report, read, score
from annotary.models.protocol import Profile, Reply, Request
from benchmarks.corpora import CHINESE_DEV, CONLL_DEV, WNUT_DEV, articles


class Perfect:
    profile = Profile("perfect", "perfect")
    gold: Document

    async def complete(self, request: Request) -> Reply:
        passage = request.messages[-1].content.partition("Text: ")[2]
        start = self.gold.text.index(passage)
        spans = [s for s in self.gold.spans if start <= s.start and s.end <= start + len(passage)]
        spans.sort(key=lambda span: span.label)
        return Reply(json.dumps({"entities": [{"text": s.text, "label": s.label} for s in spans]}))

    async def close(self) -> None:
        pass


def measure(gold: list[Document], raw: bool = False) -> Report:
    model, predicted = Perfect(), []
    with Annotator(Entities(Entities().labels_in(gold)), model, cache=False) as annotate:
        for model.gold in gold:
            predicted.append(annotate(annotate.task.blank(model.gold, raw)))
    return score(Entities(), gold, predicted)


if __name__ == "__main__":
    corpora = {"CoNLL": CONLL_DEV, "WNUT": WNUT_DEV, "Chinese": CHINESE_DEV}
    for name, path in corpora.items():
        given, plain = (measure(list(read(path)), raw) for raw in (False, True))
        print(f"{name}, {given.documents} sentences: F1 {given.score:.2f}, raw {plain.score:.2f}")
    whole = measure(articles(read(CONLL_DEV)))
    print(f"CoNLL, {whole.documents} articles: F1 {whole.score:.2f}")

from annotary import evaluate
from annotary.extend import Choose, Lesson, Marked, SpanSet, Task, score_spans, sentences
from tests.server import passage_of
from tests.support import marked, mentions


class SpeechActs(Task):
    """Label each sentence with what it does."""

    name = "entities"

    def question(self, passage):
        asks = self.asking("What does this sentence do?")
        return Choose(passage=passage, topic="acts", asks=asks, labels=self.labels)

    async def annotate(self, document, inquiry):
        spans, passages = SpanSet(document, self.name), sentences(document)
        answers = await inquiry.ask([self.question(passage) for passage in passages])
        for passage, answer in zip(passages, answers, strict=True):
            for best in answer.chosen[:1]:
                spans.add(Marked(passage.offset, passage.end, best.label, best.score))
        return document.adding(spans=spans.made)

    def lessons(self, gold, windows):
        labels = {span.start: span.label for span in gold.spans_in(self.name)}
        return [Lesson.choosing(self.question(x), labels[x.offset]) for x in sentences(gold)]

    def score(self, pairs, seed=0):
        return score_spans(pairs, self.name, seed)


def test_a_task_defined_outside_the_package(server, annotator):
    server.script = lambda body: "ask" if passage_of(body).endswith("?") else "tell"
    annotate = annotator(SpeechActs(), examples=[marked("[Who came?|ask] [Nobody did.|tell]")])
    assert mentions(annotate("It is late. Is it?")) == [("It is late.", "tell"), ("Is it?", "ask")]
    assert server.requests[0]["messages"][1]["content"] == "Text: Who came?"
    assert evaluate(annotate, [marked("[Go home.|ask] [Why?|ask]")]).score == 50

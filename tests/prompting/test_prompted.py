import json

from annotary import Recipe
from tests.server import completion, entities, error, look_up, passage_of
from tests.support import kinds, marked, mentions, places

EXAMPLES = [marked(f"[Ada|person] saw [Lisbon|place] {count} times.") for count in range(4)]


def test_demonstrations_are_earlier_turns_and_the_passage_comes_last(server, annotator):
    text = "It rained\r\nin  Oslo. "
    annotator({"person": "a human being", "place": ""}, examples=EXAMPLES[:1])(text)
    (request,) = server.requests
    system, shown, answered, last = request["messages"]
    assert "person: a human being" in system["content"]
    assert (shown["role"], answered["role"]) == ("user", "assistant")
    assert answered["content"] == entities(("Ada", "person"), ("Lisbon", "place"))
    assert last["content"].endswith(text)
    schema = request["response_format"]["json_schema"]
    assert schema["strict"]
    assert '"enum": ["person", "place"]' in json.dumps(schema)


def test_a_leaked_demonstration_is_ungrounded(server, annotator):
    server.script = lambda _: entities(("Lisbon", "place"), ("Oslo", "place"))
    document = annotator(examples=EXAMPLES)("It rained in Oslo.")
    assert places(document) == [(13, 17, "place")]
    assert [item.text for item in document.ungrounded] == ["Lisbon"]
    assert not document.errors


CUT = completion('{"entities":[{"text":"Oslo","label":"place"},{"text":"Ber', "length")


def test_a_cut_off_reply_is_asked_again_with_more_room(server, annotator):
    server.script = lambda body: look_up(body) if body["max_completion_tokens"] > 2000 else CUT
    document = annotator()("Oslo and Bergen.")
    assert (mentions(document), kinds(document)) == ([("Oslo", "place"), ("Bergen", "place")], [])


def test_a_reply_that_stays_cut_off_leaves_the_document_incomplete(server, annotator):
    server.script = lambda _: CUT
    document = annotator()("Oslo and Bergen.")
    assert (places(document), kinds(document)) == ([(0, 4, "place")], ["cut_off"])
    assert len(server.requests) == 2


def test_a_long_prompt_drops_demonstrations_and_then_splits(server, annotator):
    def small_context(body):
        fits = len(body["messages"]) == 2 and len(passage_of(body)) < 30
        return look_up(body) if fits else error(400, "This exceeds the maximum context length.")

    server.script = small_context
    document = annotator(examples=EXAMPLES)("Ada went by train from Oslo over the hills to Bergen.")
    assert [text for text, _ in mentions(document)] == ["Ada", "Oslo", "Bergen"]
    assert not document.errors
    assert len(document.provenance[0].notes) == 2


def test_a_refusal_fails_the_document(server, annotator):
    server.script = lambda _: completion(None, refusal="No.")
    assert kinds(annotator()("Oslo")) == ["refused"]


def test_the_line_style_sends_no_schema(server, annotator):
    server.script = lambda _: "- Oslo | place"
    assert places(annotator(recipe=Recipe(style="lines"))("Oslo")) == [(0, 4, "place")]
    assert "response_format" not in server.requests[0]

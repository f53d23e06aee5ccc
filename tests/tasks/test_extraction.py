"""Nested entities, attributes, relations, events and roles, through a scripted server."""

import pytest

from annotary import Document, Entities, Events, InputError, Relations, Roles
from tests.server import entities, error, in_turn, items_of, look_up, marks, sheet
from tests.support import frame_files, frames, kinds, links, load, marked, mentions, places


def test_entities_nest_only_when_asked(server, annotator):
    server.script = lambda _: marks(("Oslo", "place", 2), ("Oslo University", "school", 1))
    nested = annotator(Entities(["place", "school"], nested=True))("Oslo has Oslo University.")
    assert places(nested) == [(9, 24, "school"), (9, 13, "place")]
    assert places(annotator(["place", "school"])("At Oslo University.")) == [(3, 18, "school")]


def test_attributes_are_chosen_or_copied(server, annotator):
    def script(body):
        system = body["messages"][0]["content"]
        if '"negated"' in system:
            return sheet(["no", "yes"])
        return '{"answer": "5 mg"}' if '"dose"' in system else entities(*found)

    server.script, found = script, [("aspirin", "drug"), ("fever", "symptom")]
    attributes = {"negated": [True, False], "dose": {"of": ["drug"]}}
    task = Entities(["drug", "symptom"], attributes=attributes)
    document = annotator(task)("After 5 mg of aspirin, no fever.")
    assert [span.attributes for span in document.spans] == [
        {"negated": False, "dose": "5 mg"},
        {"negated": True},
    ]


def relations(**settings):
    arguments = {"lives in": ("person", "place"), "near": ("place", "place")}
    return Relations(arguments=arguments, symmetric=["near"], **settings)


def test_only_pairs_that_the_schema_allows_are_asked_about(server, annotator):
    answers = sheet(["lives in", "no relation", "near"])
    server.script = lambda body: answers if items_of(body) else look_up(body)
    document = annotator(relations())("Ada lives in Oslo, near Bergen. Ada left.")
    assert items_of(server.requests[1]) == [
        "Ada (person) → Oslo (place)",
        "Ada (person) → Bergen (place)",
        "Oslo (place) → Bergen (place)",
    ]
    assert links(document) == [("Ada", "lives in", "Oslo"), ("Oslo", "near", "Bergen")]
    assert (document.annotated, len(server.requests)) == (("entities", "relations"), 2)


def test_given_entities_are_kept_and_a_later_run_cannot_orphan_a_relation(server, annotator):
    server.script = in_turn(sheet(["lives in"]), entities())
    given = marked("[Ada|person] of [Oslo|place]")
    document = annotator(relations(given="entities"))(given)
    assert document.spans == given.spans
    again = annotator()(document)
    assert (again.spans_in("entities"), links(again)) == ([], [("Ada", "lives in", "Oslo")])


def test_missing_or_failed_entities_fail_the_relations(server, annotator):
    assert kinds(annotator(relations(given="entities"))("Ada of Oslo")) == ["missing_input"]
    server.script = lambda _: error(400)
    document = annotator(relations())("Ada of Oslo")
    assert [failure.layer for failure in document.errors] == ["entities", "relations"]


@pytest.mark.parametrize(
    "settings",
    [
        {"symmetric": ["b"]},
        {"arguments": {"a": ["x"]}},
        {"arguments": {"b": ["x", "y"]}},
        {"given": "tags"},
    ],
)
def test_a_schema_that_contradicts_itself_is_refused(settings):
    with pytest.raises(InputError):
        Relations(["a"], **settings)


def test_several_events_with_their_own_roles_and_a_discontinuous_argument(server, annotator):
    def script(body):
        turn = body["messages"][-1]["content"]
        if "Event: hurt" in turn:
            assert "Types: victim, part\n" in turn
            return marks(("Ada", "victim"), ("left", "part"), ("knee", "C-part"))
        return (
            marks(("Ada", "who"))
            if "Event: " in turn
            else marks(("fell", "fall"), ("hurt", "injury"))
        )

    server.script = script
    task = Events(roles={"fall": ["who"], "injury": ["victim", "part"]})
    assert frames(annotator(task)("Ada fell and hurt her left, weaker knee.")) == [
        ("fall", "fell", [("who", "Ada")]),
        ("injury", "hurt", [("victim", "Ada"), ("part", "left … knee")]),
    ]


def test_roles_are_described_by_the_frame_of_the_chosen_sense(server, annotator):
    arguments = marks(("The man", "ARG0"), ("who", "R-ARG0"), ("chess", "ARG1"))
    server.script = in_turn(marks(("gave", "predicate")), "give.08", arguments)
    document = annotator(Roles(frames=frame_files()))("The man who gave up chess.")
    assert "give.01: hand over" in server.requests[1]["messages"][-1]["content"]
    assert "ARG0: quitter" in server.requests[2]["messages"][-1]["content"]
    assert frames(document) == [
        ("give.08", "gave", [("ARG0", "The man"), ("R-ARG0", "who"), ("ARG1", "chess")])
    ]
    assert (document.frames[0].attributes, document.provenance[0].notes) == ({"lemma": "give"}, ())


def test_without_frames_roles_are_generic_and_the_output_says_so(server, annotator):
    server.script = in_turn(marks(("ran", "predicate")), marks(("Ada", "ARG0")))
    document = annotator(Roles())("Ada ran.")
    assert frames(document) == [("run", "ran", [("ARG0", "Ada")])]
    assert "generic" in document.provenance[0].notes[0]


PROPS = "\n".join(
    f"Bo - - (A0*)\n{verb} (V*)\n" for verb in ("sat 01 sit", "ran 02 run", "ate 01 eat")
)


def test_given_predicates_hide_their_answers_and_see_the_same_roleset_first(server, annotator):
    server.script = lambda _: marks(("Ada", "A0"))
    annotate = annotator(Roles(given="predicates"), examples=load("a.conll", PROPS), shots=1)
    (gold,) = load("b.conll", "Ada - - (A1*)\nruns 09 run (V*)\n")
    assert frames(annotate(gold)) == [("run.02", "runs", [("A0", "Ada")])]
    assert server.requests[0]["messages"][1]["content"].endswith("Bo ran")
    assert kinds(annotate(Document("Ada runs"))) == ["missing_input"]
    assert mentions(annotate.task.blank(gold)) == [("runs", "V")]

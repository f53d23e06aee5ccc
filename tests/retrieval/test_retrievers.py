import pytest

from annotary import Recipe
from annotary.retrieval.embeddings import Encoder
from tests.support import marked

EXAMPLES = [
    marked(markup)
    for markup in [
        "The ferry to [Bergen|place] was late.",
        "[Ada|person] wrote the first computer program.",
        "It was the end of the day and it was the best.",
        "Snow fell on [Oslo|place] all winter.",
        "[Darwin|person] studied finches.",
        "Bread needs flour and water.",
    ]
]


@pytest.fixture
def shown(server, annotator):
    def ask(text, seed=0, cache=False, **recipe):
        annotator(examples=EXAMPLES, recipe=Recipe(**recipe), seed=seed, cache=cache)(text)
        turns = server.requests[-1]["messages"][1:-1:2]
        return [turn["content"].removeprefix("Text: ") for turn in turns]

    return ask


def test_lexical_covers_the_marked_words(shown):
    chosen = shown("Ada said the Oslo trip was long.", shots=2)
    assert set(chosen) == {EXAMPLES[1].text, EXAMPLES[3].text}


def test_the_best_lesson_comes_last(shown):
    assert shown("Darwin studied finches in Oslo.", shots=3)[-1] == EXAMPLES[4].text


@pytest.mark.parametrize("retriever", ["lexical", "random"])
@pytest.mark.parametrize("shots", [5, 8])
def test_a_document_is_never_its_own_demonstration(shown, retriever, shots):
    chosen = shown(EXAMPLES[0].text, retriever=retriever, shots=shots)
    assert sorted(chosen) == sorted(example.text for example in EXAMPLES[1:])


def test_random_depends_on_the_seed_and_the_text_alone(shown):
    first, again, other = (shown("Oslo", seed, retriever="random", shots=4) for seed in (1, 1, 2))
    assert first == again != other


def test_fixed_demonstrations_begin_every_prompt(shown):
    a, b = (shown(text, shots=3, retrieved=1) for text in ("Oslo", "Darwin"))
    assert a[:2] == b[:2]


def test_embeddings_find_meaning_and_their_index_is_cached(shown, monkeypatch):
    settings = {"retriever": "embeddings", "shots": 1, "cache": "cache.sqlite"}
    assert shown("Baking a loaf takes yeast.", **settings) == [EXAMPLES[5].text]
    embedded, embed = [], Encoder._embed
    monkeypatch.setattr(Encoder, "_embed", lambda *args: embedded.extend(args[1]) or embed(*args))
    assert shown("A biologist watched birds.", **settings) == [EXAMPLES[4].text]
    assert embedded == ["A biologist watched birds."]

"""The senses that a predicate may have: those in the frames, and those in the examples."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from annotary.document import Frame
from annotary.lexicon.propbank import Lexicon, Roleset
from annotary.spanset import has_sense, lemma_of

_PARTICLE_REACH = 6


class Senses:
    def __init__(self, lexicon: Lexicon, examples: Iterable[tuple[str, Frame]]) -> None:
        """`examples` are predicates, each with its word as written."""
        self._lexicon = lexicon
        self._lemmas: dict[str, Counter[str]] = defaultdict(Counter)
        self._seen: dict[str, set[str]] = defaultdict(set)
        for form, frame in examples:
            lemma = lemma_of(frame)
            self._lemmas[form.casefold()][lemma] += 1
            if has_sense(frame):
                self._seen[lemma].add(frame.label)
                self._seen[form.casefold()].add(frame.label)

    def look_up(self, words: Sequence[str], lemma: str | None) -> tuple[str, list[str]]:
        """The lemma and the senses of the first of these words. Lemmas are guessed for English."""
        form, following = words[0].casefold(), words[1 : 1 + _PARTICLE_REACH]
        lemmas = (
            [lemma] if lemma else [x for x, _ in self._lemmas.get(form, Counter()).most_common()]
        )
        if not lemma:
            from simplemma import lemmatize

            lemmas.append(lemmatize(form, "en").casefold())
        senses = {
            sense
            for name in (*lemmas, form)
            for sense in (*self._lexicon.senses(name, following), *self._seen.get(name, ()))
        }
        return lemmas[0], sorted(senses)

    def roleset(self, sense: str) -> Roleset | None:
        return self._lexicon.rolesets.get(sense)

    def meaning(self, sense: str) -> str:
        return roleset.meaning if (roleset := self.roleset(sense)) else ""

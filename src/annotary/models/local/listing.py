"""Decode a list that can hold only pieces of the passage and known labels.

Taking the likeliest token makes a small model skip mentions and stop early. As the list is in text
order, each word is asked in turn instead: given that the next piece starts no earlier, does it
start here? The model's odds are weighed with the word's cue.
"""

import math
from itertools import accumulate

from annotary.models.local.chat import Chat
from annotary.models.local.draft import Draft, Steps, Tokens, mass, shared_length
from annotary.models.protocol import Cue, Listing

MAX_PIECE_WORDS = 40

# A model is far too sure of where the next piece starts. The weight is from logistic regression
# on development sentences other than those that the benchmarks report.
_MODEL_WEIGHT = 0.33
_UNSEEN_LABEL = 0.25
_WORDS_A_TOKEN = 4  # A piece's first token may reach into its next words, as in "U.S." or Chinese.


class Lister:
    def __init__(self, chat: Chat, draft: Draft, listing: Listing) -> None:
        self._chat = chat
        self._draft = draft
        self._listing = listing
        self._cues = listing.cues or (Cue(),) * len(listing.words)
        # A space belongs to the token after it, so it moves from each literal to what follows.
        self._opening, self._gap = _part_space(listing.first)
        self._middle, gap = _part_space(listing.middle)
        self._names = list(map(listing.quote, listing.labels))
        self._labels = chat.encode([gap + name for name in self._names], self._middle[-1])
        self._heads = [
            {tokens[0] for tokens in self._pieces(start, _WORDS_A_TOKEN)[1]}
            for start in range(len(listing.words))
        ]

    def write(self) -> Steps[None]:
        listing, draft = self._listing, self._draft
        lead, stop = self._chat.encode([self._opening, listing.empty])
        between, close = self._chat.encode([listing.between.rstrip(" "), listing.close], "a")
        label_starts = {tokens[0] for tokens in self._labels}
        label_ends = {between[0], *(close[:1] or self._chat.end_tokens)}
        cursor = 0
        while found := (yield from self._open(lead, stop, cursor)):
            start, opened = found
            texts, pieces = self._pieces(start, MAX_PIECE_WORDS)
            bias = self._length_bias(start, len(pieces))
            piece, ended = yield from draft.pick(pieces, label_starts, bias)
            bias = self._label_bias(start, start + piece + 1)
            label, labelled = yield from draft.pick(self._labels, label_ends, bias)
            draft.pieces += [
                (listing.between if cursor else listing.first, 0.0),
                (texts[piece], opened + ended),
                (listing.middle, 0.0),
                (self._names[label], labelled),
            ]
            lead, stop, cursor = between, close, start + piece + 1
        draft.pieces.append((listing.close if cursor else listing.empty, 0.0))

    def _open(self, lead: Tokens, stop: Tokens, cursor: int) -> Steps[tuple[int, float] | None]:
        """The word at which another piece starts, if any does, and its log-probability."""
        heads = self._heads[cursor:]
        if not heads:
            return None
        fork = shared_length(lead, stop)
        self._draft.append(*lead[:fork])
        row = yield from self._draft.look()
        going = mass(row, [lead[fork]])
        stopping = mass(row, stop[fork : fork + 1] or self._chat.end_tokens)
        self._draft.append(*lead[fork:])
        row = yield from self._draft.look()
        onward = list(accumulate(reversed(heads), set.union, initial=set[int]()))[::-1]
        astray = max(1 - mass(row, onward[0]), 0)
        for at, tokens in enumerate(heads):
            elsewhere = stopping + going * (astray + mass(row, onward[at + 1] - tokens))
            log_odds = _MODEL_WEIGHT * math.log(going * mass(row, tokens) / elsewhere)
            if (log_odds := log_odds + self._cues[cursor + at].opens) > 0:
                return cursor + at, _log_probability(log_odds)
        return None

    def _pieces(self, start: int, most: int) -> tuple[list[str], list[Tokens]]:
        """The pieces that start at this word, shortest first."""
        text, words = self._listing.text, self._listing.words[start : start + most]
        texts = [self._listing.quote(text[words[0][0] : end]) for _, end in words]
        spelled = [self._gap + piece + self._middle for piece in texts]
        return texts, self._chat.encode(spelled, self._opening[-1])

    def _length_bias(self, start: int, count: int) -> list[float]:
        """For each length: that all its words join the piece, and that the next does not."""
        if not self._listing.cues:
            return [0.0] * count
        bias: list[float] = []
        joined = 0.0
        for following in range(start + 1, start + count + 1):
            if following == len(self._cues):
                return [*bias, joined]
            bias.append(joined + _log_probability(-self._cues[following].joins))
            joined += _log_probability(self._cues[following].joins)
        return bias

    def _label_bias(self, start: int, end: int) -> list[float]:
        counts = [dict(cue.labels) for cue in self._cues[start:end]]
        return [
            sum(math.log(count.get(label, 0) + _UNSEEN_LABEL) for count in counts) / len(counts)
            for label in self._listing.labels
        ]


def _log_probability(log_odds: float) -> float:
    return -math.log1p(math.exp(-log_odds))


def _part_space(literal: str) -> tuple[str, str]:
    kept = literal.rstrip(" ")
    return kept, literal[len(kept) :]

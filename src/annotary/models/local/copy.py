"""Decode a copy of the passage, in which only the places of the markers are open."""

from annotary.models.local.chat import Chat
from annotary.models.local.draft import Draft, Steps
from annotary.models.protocol import Copy


def write_copy(chat: Chat, draft: Draft, copy: Copy) -> Steps[None]:
    def choose(*texts: str) -> Steps[tuple[int, float]]:
        options = chat.encode(texts, "a" if cursor else "\n")
        return (yield from draft.pick(options, chat.end_tokens, [0.0] * len(texts)))

    cursor = inside = 0
    for at, (start, end) in enumerate(copy.words):
        if start < cursor:  # Two words share these characters.
            continue
        gap, word = copy.text[cursor:start], copy.text[start:end]
        if inside:
            goes_on = [] if copy.single_words or at in copy.barred else [gap + word]
            inside, logprob = yield from choose(copy.closing, *goes_on)
            draft.pieces.append((gap + word if inside else copy.closing, logprob))
        if not inside:
            texts = [gap + word, gap + copy.opening + word][: 1 if at in copy.barred else 2]
            inside, logprob = yield from choose(*texts)
            draft.pieces.append((texts[inside], logprob))
        cursor = end
    draft.pieces.append((copy.closing * inside + copy.text[cursor:], 0.0))

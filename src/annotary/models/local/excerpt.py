"""Decode a reply that is one piece of the passage, or says that there is none."""

import math

from annotary.models.local.chat import Chat
from annotary.models.local.draft import Draft, Steps, mass, part_space
from annotary.models.local.pieces import Pieces
from annotary.models.protocol import Excerpt


def write_excerpt(chat: Chat, draft: Draft, excerpt: Excerpt) -> Steps[None]:
    """The probability is not renormalised over the passage, so that passages can be compared."""
    if excerpt.parts:
        return (yield from _write_with_part(chat, draft, excerpt))
    pieces = Pieces(chat, excerpt, excerpt.before, excerpt.after)
    empty = [] if excerpt.empty is None else pieces.spell([excerpt.empty])
    draft.append(*chat.encode([part_space(excerpt.before)[0]])[0])
    row = yield from draft.look()
    heads = {tokens[0] for tokens in empty}.union(*pieces.heads)
    best = max(sorted(heads), key=row.__getitem__)
    found = [
        piece
        for first, tokens in enumerate(pieces.heads)
        if best in tokens
        for piece in pieces.starting(first)
        if piece.tokens[0] == best
    ]
    options = [piece.tokens for piece in found] + [x for x in empty if x[0] == best]
    at, logprob = yield from draft.pick(options, chat.end_tokens, [0.0] * len(options))
    draft.places += [piece.place for piece in found[at : at + 1]]
    said = found[at].text if draft.places else excerpt.empty or ""
    logprob += math.log(mass(row, [best]))
    draft.pieces.append((excerpt.before + said + excerpt.after, logprob))


def _write_with_part(chat: Chat, draft: Draft, excerpt: Excerpt) -> Steps[None]:
    lead, gap = part_space(excerpt.before)
    draft.append(*chat.encode([lead])[0])
    names = [name for name, _, _ in excerpt.parts]
    texts = names if excerpt.empty is None else [*names, excerpt.empty + excerpt.after]
    options = chat.encode([gap + text for text in texts], lead[-1:] or "\n")
    at, logprob = yield from draft.pick(options, chat.end_tokens, [0.0] * len(options))
    draft.pieces.append((excerpt.before + texts[at], logprob))
    if at < len(names):
        _, first, last = excerpt.parts[at]
        within = excerpt._replace(words=excerpt.words[first:last], before=" ", empty=None, parts=())
        yield from write_excerpt(chat, draft, within)

"""Write one reply: freely, or held to its constraint."""

from annotary.models.local.blanks import fill_blanks
from annotary.models.local.chat import Chat
from annotary.models.local.copy import write_copy
from annotary.models.local.draft import Draft, OutOfRoomError, Steps, part_space
from annotary.models.local.excerpt import write_excerpt
from annotary.models.local.listing import Lister
from annotary.models.local.remark import write_remark
from annotary.models.protocol import (
    Blanks,
    Constraint,
    Copy,
    Excerpt,
    Listing,
    Reply,
    Request,
    TooLongError,
)

_LEAST_ROOM = 256


def write_reply(chat: Chat, request: Request, context: int) -> Steps[Reply]:
    prompt = chat.prompt(request.messages)
    room = min(request.max_tokens, context - len(prompt))
    if room < min(request.max_tokens, _LEAST_ROOM):
        raise TooLongError(
            f"The prompt has {len(prompt):,} tokens; the model's context is {context:,}."
        )
    draft, constraint = Draft(prompt, room), request.constraint
    cut_off = False
    try:
        if constraint:
            yield from _hold_to(chat, draft, constraint)
        else:
            while (token := int((yield from draft.look()).argmax())) not in chat.end_tokens:
                draft.append(token)
    except OutOfRoomError:
        if room < request.max_tokens and isinstance(constraint, Blanks):
            raise TooLongError(f"The reply does not fit the context of {context:,}.") from None
        cut_off = True
    return Reply(
        "".join(text for text, _ in draft.pieces) if constraint else chat.decode(draft.written),
        "length" if cut_off else "stop",
        tuple(draft.pieces),
        len(prompt),
        len(draft.written),
        tuple(draft.places),
        tuple(draft.odds),
    )


def _hold_to(chat: Chat, draft: Draft, constraint: Constraint) -> Steps[None]:
    if isinstance(constraint, Listing):
        yield from Lister(chat, draft, constraint).write()
    elif isinstance(constraint, Copy):
        yield from write_copy(chat, draft, constraint)
    elif isinstance(constraint, Blanks):
        yield from fill_blanks(chat, draft, constraint)
    elif isinstance(constraint, Excerpt):
        yield from write_excerpt(chat, draft, constraint)
    else:
        draft.append(*chat.encode([part_space(constraint.before)[0]])[0])
        said = yield from write_remark(chat, draft, constraint.most_tokens)
        draft.append(*chat.encode([constraint.after], "a")[0])
        draft.pieces.append((constraint.before + said + constraint.after, 0.0))
        if constraint.then:
            yield from _hold_to(chat, draft, constraint.then)

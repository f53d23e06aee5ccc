"""Write one reply: freely, as one of some options, or as a list of pieces of the passage."""

from annotary.models.local.chat import Chat
from annotary.models.local.draft import Draft, OutOfRoomError, Steps
from annotary.models.local.listing import Lister
from annotary.models.protocol import Listing, OneOf, Reply, Request, TooLongError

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
        if isinstance(constraint, Listing):
            yield from Lister(chat, draft, constraint).write()
        elif isinstance(constraint, OneOf):
            options = chat.encode(constraint.options)
            index, logprob = yield from draft.pick(options, chat.end_tokens, [0.0] * len(options))
            draft.pieces.append((constraint.options[index], logprob))
        else:
            while (token := int((yield from draft.look()).argmax())) not in chat.end_tokens:
                draft.append(token)
    except OutOfRoomError:
        cut_off = True
    return Reply(
        "".join(text for text, _ in draft.pieces) if constraint else chat.decode(draft.written),
        "length" if cut_off else "stop",
        tuple(draft.pieces),
        len(prompt),
        len(draft.written),
    )

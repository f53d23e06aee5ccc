"""Decode a line of free text."""

from annotary.models.local.chat import Chat
from annotary.models.local.draft import Draft, Steps

_CANDIDATES = 50


def write_remark(chat: Chat, draft: Draft, most_tokens: int, stops: str = "\n") -> Steps[str]:
    """It ends before a token that holds one of `stops`, but only after it has said something."""

    def ends(token: int) -> bool:
        return token in chat.end_tokens or any(x in chat.decode([token]) for x in stops)

    start = len(draft.written)
    while len(draft.written) - start < most_tokens:
        row = yield from draft.look()
        if ends(token := int(row.argmax())):
            if chat.decode(draft.written[start:]).strip():
                break
            likeliest = (-row).argsort()[:_CANDIDATES].tolist()
            token = next((x for x in likeliest if not ends(x)), token)
        draft.append(token)
    return " ".join(chat.decode(draft.written[start:]).split())

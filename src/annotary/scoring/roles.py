"""Semantic roles, as `srl-eval.pl` scores them (Carreras and Màrquez 2005).

An argument is right if its role and all its pieces are. The predicate itself is left out. Unlike
that script, which drops them, the arguments of a predicate that gold lacks count as wrong.
"""

from operator import itemgetter

from annotary.scoring.report import Report
from annotary.scoring.ruler import Places, rulers
from annotary.scoring.tally import Pairs, Tally
from annotary.spanset import CONTINUED, has_sense, predicate_of


def score_roles(pairs: Pairs, layer: str, seed: int) -> Report:
    tally = Tally(layer, seed)
    for pair in tally.each(pairs):
        predicates, arguments = [], []
        for document, ruler in zip(pair, rulers(*pair), strict=True):
            places, frames = Places(document, ruler), {}
            for frame in document.frames_in(layer):
                word = predicate_of(document, places.spans[frame.trigger[0]])
                frames[ruler(*word)] = frame
            predicates.append(frames)
            arguments.append(
                [
                    (argument.role.removeprefix(CONTINUED), at, places(argument.spans))
                    for at, frame in frames.items()
                    for argument in frame.arguments
                ]
            )
        tally.match("arguments", arguments[0], arguments[1], label=itemgetter(0))
        gold, predicted = predicates
        tally.match("predicates", iter(gold), iter(predicted))
        for at, frame in gold.items():
            given = predicted.get(at)
            right, said = ({item for item in side if item[1] == at} for side in arguments)
            tally.count("perfect", given is not None and right == said)
            if has_sense(frame):
                tally.count("senses", given is not None and given.label == frame.label)
    scores = {name: tally.f1(name) for name in ("arguments", "predicates")}
    scores |= {name: tally.rate(name) for name in ("perfect", "senses") if tally.has_gold(name)}
    return tally.report("F1", "arguments", scores | {"labels": tally.by_label("arguments")})

"""The promise, judged from committed records alone. It shares no code with the worker."""

import json
from collections import Counter, defaultdict


def violations(inputs, decisions, rejections, replayed):
    """What went wrong, as {kind: description}. Each argument is a list of JSON values, as bytes."""
    found = {}
    answers = Counter(json.loads(answer)["id"] for answer in decisions + rejections)
    # Counted, since the feed's own producers can store a message twice when a broker restarts.
    asked = Counter(json.loads(message)["id"] for message in inputs)
    _note(found, "unanswered", sorted(asked - answers))
    _note(found, "answered twice", sorted((answers - asked).keys() & asked.keys()))
    _note(found, "unasked", sorted(answers.keys() - asked))

    committed, expected = _by_stream(decisions), _by_stream(replayed)
    _note(found, "rounds out of step", [name for name in committed if not _counts_up(name, committed[name])])
    streams = sorted(committed.keys() | expected.keys())
    _note(found, "differs from replay", [name for name in streams if committed[name] != expected[name]])
    return found


def _note(found, kind, culprits):
    if culprits:
        found[kind] = f"{len(culprits)} in all, starting with {culprits[:3]}"


def _by_stream(decisions):
    streams = defaultdict(list)
    for decision in decisions:
        streams[json.loads(decision)["stream"]].append(decision)
    return streams


def _counts_up(stream, decisions):
    """An answer with a loss has played one round. Only on a stream of clicks can expired tickets play more."""
    standing = 1
    for decision in map(json.loads, decisions):
        expired = decision["round"] - standing - (decision["loss"] is not None)
        if expired < 0 or (expired and not stream.startswith("clicks")):
            return False
        standing = decision["round"]
    return True

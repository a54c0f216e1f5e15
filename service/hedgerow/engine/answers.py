"""The loop's results as decisions: JSON for a whole queue at once, or an object for one message."""

import hashlib
import io
import math
from bisect import bisect
from itertools import accumulate
from typing import Any

import msgspec
import numpy as np
import orjson

from hedgerow.engine.kernel.rounds import BESIDE_DECISION, FIGURES
from hedgerow.engine.kernel.splice import SPAN, splice
from hedgerow.engine.messages import END, OPTIONAL, TICKET_MARK, Decision, Message
from hedgerow.engine.queue import Queue
from hedgerow.engine.state.entry import Entry
from hedgerow.sdk import Array

encode = msgspec.json.Encoder().encode

_CLOSING = b',"forecast":%c}%c' % (OPTIONAL, END)


def decisions_of(queue: Queue, sampling: bool) -> list[bytes]:
    """The JSON for each message that gets a decision, in their order."""
    pieces = [stream.template for stream in queue.streams]
    for position, message in queue.echoed.items():
        if pieces[position] and message.id is not None:
            pieces[position] = b'%b,"id":%b' % (pieces[position], encode(message.id))
        if pieces[position] and message.ticket is not None:
            pieces[position] = b'%b,"ticket":%b' % (pieces[position], encode(message.ticket))
    pieces = list(filter(None, pieces)) if queue.others else pieces
    templates = np.frombuffer(_CLOSING.join([*pieces, bytes(SPAN)]), np.uint8)
    results = np.concatenate([*queue.results, [0.0]])  # One more, so that a comma ends the last.
    # JSON has no NaN, so the loop's "none" comes out as null.
    numbers = np.frombuffer(orjson.dumps([results, " " * SPAN], option=orjson.OPT_SERIALIZE_NUMPY), np.uint8)[2:]
    text, lengths = np.empty(len(templates) + len(numbers), np.uint8), np.empty(len(pieces), np.int64)
    splice(templates, numbers, text, lengths)
    answers = list(map(io.BytesIO(text.data).read, lengths.tolist()))
    if sampling:
        _add_choices(queue, results.tolist(), answers)
    return answers


def _add_choices(queue: Queue, results: list[float], answers: list[bytes]) -> None:
    decided, end = (pair for pair in enumerate(queue.streams) if pair[1].template), 0
    for index, (position, stream) in enumerate(decided):
        start, end = end, end + BESIDE_DECISION + stream.actions.count
        if stream.samples:
            choice = _choice(stream, results[start:end], queue.echoed.get(position))
            answers[index] = b'%b,"choice":%b}' % (answers[index][:-1], encode(choice))


def decision_of(stream: Entry, result: Array, message: Message) -> Decision:
    numbers = result.tolist()
    loss, regret, bound, instability, forecast = numbers[-len(FIGURES) :]
    return Decision(
        stream.key.decode(),
        stream.learners[0].spec,
        int(numbers[0]),
        stream.actions.present(numbers[1 : -len(FIGURES)]),
        None if math.isnan(loss) else loss,
        regret,
        None if math.isnan(bound) else bound,
        instability,
        message.id,
        None if math.isnan(forecast) else forecast,
        _choice(stream, numbers, message) if stream.samples else None,
        message.ticket,
    )


def _choice(stream: Entry, result: list[float], message: Message | None) -> str | int:
    live, actions = stream.learners[0], stream.actions
    # By column, so that the order in which actions are listed does not change the draw.
    columns: Any = range(actions.size)
    weights: Any = result[1 : -len(FIGURES)]
    if actions.order:
        columns, weights = zip(*sorted(zip(actions.order, weights, strict=True)), strict=True)
    sums = list(accumulate(weights))
    # Many tickets can be opened in one round, and each needs a draw of its own.
    key = stream.key if message is None or message.ticket is None else stream.key + TICKET_MARK + encode(message.ticket)
    column: int = columns[bisect(sums, chance(live.learner.seed, key, int(result[0])) * sums[-1])]
    return actions.names[column] if actions.names else column


def chance(seed: int, key: bytes, round: int) -> float:
    """A number in [0, 1), always the same for a seed, a key and a round."""
    digest = hashlib.blake2b(b"%d:%d:%b" % (seed, round, key), digest_size=8).digest()
    return (int.from_bytes(digest) >> 12) / 2**52

"""From a record to its stream's key and a command, or to the reason why it has none."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import msgspec

from hedgerow.engine.commands import (
    UNTIMED,
    Command,
    Draw,
    Forecasts,
    Invalid,
    Listing,
    Losses,
    Relatives,
    Removal,
    Reset,
    Rounds,
)
from hedgerow.engine.limits import MAX_MESSAGE_BYTES, MAX_NAME_BYTES
from hedgerow.engine.messages import TICKET_MARK, Column, Forecast, Loss, LossList, Message, Reason
from hedgerow.engine.rejected import UNREADABLE, Rejected, check_name
from hedgerow.engine.spelling import check_spelling
from hedgerow.engine.ticketing import (
    LateLoss,
    LateLosses,
    LateOutcome,
    LateRelatives,
    Opening,
    OpeningDraw,
    OpeningForecasts,
)

FIELDS = "`losses`, `rounds`, `actions`, `forecasts`, `relatives`, `action`, `ticket`, `remove` or `reset`"
TICKET_FIELDS = (
    "a `ticket` opens alone, with `forecasts`, or with `action` and `probability`; "
    "a later message settles it with just `losses`, `relatives`, `outcome` or `loss`"
)

_encode = msgspec.json.Encoder().encode


class _Exactly(Message, forbid_unknown_fields=True):
    """A message with no other fields."""


_decode = msgspec.json.Decoder(Message | LossList).decode
_decode_exactly = msgspec.json.Decoder(_Exactly | LossList).decode


def parse(keys: Column, values: Column, keys_required: bool) -> Iterator[tuple[bytes | None, Command]]:
    """Looking for misspelt fields takes a second decoding, which is spared until some message has an unknown one."""
    decode: Callable[[bytes], Any] = _decode_exactly
    for key, value in zip(keys, values, strict=True):
        try:
            if not value or len(value) > MAX_MESSAGE_BYTES:
                raise _missized(value)
            try:
                message: Any = decode(value)
            except UNREADABLE:
                message, decode = _decoded(value), _decode
            if type(message) is list:
                message = Message(losses=message)
            key = key or _key_of(message, keys_required)
            if decode is _decode and not _has_result(message):
                check_spelling(value)
            command = command_of(key, message)
        except Rejected as error:
            command = Invalid(UNTIMED, Rejected(error.reason, error.detail))  # Without the frames that it holds.
        yield key, command


def _decoded(value: bytes) -> Any:
    try:
        return _decode(value)
    except UNREADABLE as error:
        raise unreadable(error, value) from None


def _has_result(m: Message) -> bool:
    """Or else its sender may only think so."""
    results = m.losses, m.rounds, m.relatives, m.outcome, m.loss if m.action or m.ticket is not None else None
    return results.count(None) < len(results) or bool(m.reset or m.remove)


def _missized(value: bytes | None) -> Rejected:
    if value:
        return Rejected(Reason.LIMIT, f"the message has {len(value)} bytes; the limit is {MAX_MESSAGE_BYTES}")
    return Rejected(Reason.MALFORMED, f"the record has no value; send JSON with {FIELDS}")


def _key_of(message: Message, required: bool) -> bytes:
    if required:
        raise Rejected(Reason.KEY, "a topic of several partitions needs the stream's name as the record's key")
    return (message.stream or "default").encode()


def command_of(key: bytes, message: Message) -> Command:
    """With `_ticket_command`, the one place where a message's fields are read."""
    m, requests = message, 0
    if m.stream is not None and m.stream.encode() not in (key, b""):
        raise Rejected(Reason.KEY, "the record's key and `stream` differ; give one, or make them the same")
    if m.id is not None:
        check_name("`id`", str(m.id))
    if m.ticket is not None:
        return _ticket_command(key, m)
    command: Command
    if m.losses is not None:
        command, requests = Losses(m, m.losses), requests + 1
    if m.relatives is not None:
        command, requests = Relatives(m, m.relatives), requests + 1
    if m.rounds is not None:
        command, requests = Rounds(m, m.rounds), requests + 1
    if m.forecasts is not None:
        command, requests = Forecasts(m, m.forecasts, m.outcome), requests + 1
    if m.action is not None or m.probability is not None:
        if m.action is None or m.loss is None or m.probability is None:
            raise Rejected(Reason.INVALID, "bandit feedback needs all of `action`, `loss` and `probability`")
        command, requests = Draw(m, m.action, m.loss, m.probability), requests + 1
    if m.remove is not None:
        command, requests = Removal(m, m.remove), requests + 1
    if m.actions is not None:
        command, requests = Listing(m, m.actions, command if requests else Command(m)), max(requests, 1)
    if m.reset:
        command, requests = Reset(m), requests + 1
    if requests > 1:
        raise Rejected(Reason.INVALID, "send feedback, `remove` and `reset` in separate messages, one kind in each")
    if not requests:
        raise Rejected(Reason.INVALID, f"the message needs one of {FIELDS}")
    return command


def _ticket_command(stream: bytes, m: Message) -> Command:
    if len(name := _encode(m.ticket)) > MAX_NAME_BYTES:
        check_name("`ticket`", str(m.ticket))
    key, draw = stream + TICKET_MARK + name, m.action is not None or m.probability is not None
    command: Command
    if m.rounds or m.remove or m.reset:
        raise Rejected(Reason.INVALID, "`ticket` cannot go with `rounds`, `remove` or `reset`")
    if (m.losses, m.relatives, m.forecasts, m.outcome, m.loss, draw or None).count(None) < 5:
        raise Rejected(Reason.INVALID, TICKET_FIELDS)
    if m.losses is not None:
        command = LateLosses(m, key, m.losses if m.actions is None else _named(m.losses, m.actions))
    elif m.relatives is not None:
        command = LateRelatives(m, key, m.relatives if m.actions is None else _named(m.relatives, m.actions))
    elif m.forecasts is not None:
        command = OpeningForecasts(m, key, False, m.forecasts)
    elif m.outcome is not None:
        command = LateOutcome(m, key, m.outcome)
    elif m.loss is not None:
        command = LateLoss(m, key, False, m.loss)
    elif not draw:
        command = Opening(m, key, False)
    elif m.action is not None and m.probability is not None:
        command = OpeningDraw(m, key, False, Draw(m, m.action, None, m.probability))
    else:
        raise Rejected(Reason.INVALID, TICKET_FIELDS)
    return command if m.actions is None else Listing(m, m.actions, command)


def _named(losses: Any, names: list[str]) -> Any:
    if type(losses) is list and len(losses) != len(names):
        raise Rejected(Reason.ACTIONS, f"got {len(losses)} values for {len(names)} actions")
    return dict(zip(names, losses, strict=True)) if type(losses) is list else losses


def unreadable(error: Exception, value: bytes) -> Rejected:
    if isinstance(error, msgspec.ValidationError):
        detail = _naming_the_action(str(error).replace("`$.", "`").replace("`$", "`losses"), value)
        if re.search(r"[<>]= -?1e\+|length <=|out of range", str(error)):
            return Rejected(Reason.LIMIT, f"past the limit: {detail}")
        return Rejected(Reason.INVALID, detail)
    if isinstance(error, RecursionError):
        return Rejected(Reason.MALFORMED, "the value is nested too deeply")
    hint = "; JSON has no NaN or Infinity: null marks an absent action" if re.search(b"NaN|Inf", value) else ""
    return Rejected(Reason.MALFORMED, f"the value is not UTF-8 JSON: {error}{hint}")


def _naming_the_action(detail: str, value: bytes) -> str:
    """msgspec says `losses[...]` of a bad value in an object, so look for its key."""
    if place := re.search(r"`(\w+)(?:\[(\d+)\])?\[\.\.\.\]`", detail):
        with suppress(*UNREADABLE, LookupError):
            raw = msgspec.json.decode(value, type=dict[str, msgspec.Raw])[place[1]]
            if place[2]:
                raw = msgspec.json.decode(raw, type=list[msgspec.Raw])[int(place[2])]
            number = msgspec.json.Decoder((Forecast if place[1] in ("forecasts", "relatives") else Loss) | None)
            for name, given in msgspec.json.decode(raw, type=dict[str, msgspec.Raw]).items():
                try:
                    number.decode(given)
                except UNREADABLE:
                    return detail.replace("...", repr(name))
    return detail

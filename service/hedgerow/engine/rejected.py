"""Turning a message down."""

from contextlib import suppress

import msgspec

from hedgerow.engine.limits import MAX_MESSAGE_BYTES, MAX_NAME_BYTES
from hedgerow.engine.messages import Reason, Rejection, Source
from hedgerow.errors import HedgerowError

MAX_DETAIL = 500
MAX_VALUE = 200
UNREADABLE = (msgspec.MsgspecError, UnicodeError, RecursionError, TypeError)


class Rejected(HedgerowError, ValueError):
    """A message that changes nothing. `detail` names the field and the fix."""

    def __init__(self, reason: Reason, detail: str) -> None:
        self.reason = reason
        self.detail = detail[:MAX_DETAIL].encode(errors="replace").decode()
        super().__init__(self.detail)

    def __reduce__(self) -> tuple[type["Rejected"], tuple[Reason, str]]:
        """For process pools, which hand exceptions back by pickling them."""
        return Rejected, (self.reason, self.detail)


def duplicate(seq: int, last: int) -> Rejected:
    return Rejected(Reason.DUPLICATE, f"`seq` {seq} is not above the stream's last, {last}")


def check_name(what: str, name: str) -> None:
    if (size := len(name.encode())) > MAX_NAME_BYTES:
        raise Rejected(Reason.LIMIT, f"{what} has {size} bytes; the limit is {MAX_NAME_BYTES}")


def name_of(key: bytes) -> str:
    if len(key) > MAX_NAME_BYTES:
        raise Rejected(Reason.LIMIT, f"the stream's name has {len(key)} bytes; the limit is {MAX_NAME_BYTES}")
    try:
        return key.decode()
    except UnicodeError:
        raise Rejected(Reason.KEY, "the record's key is not UTF-8") from None


class _Echo(msgspec.Struct):
    """What can be saved of a message that is JSON, whatever else is wrong with it."""

    stream: object = None
    id: object = None
    ticket: object = None


def rejection(
    key: bytes | None, error: Rejected, value: bytes | None, source: Source, keys_required: bool
) -> Rejection:
    """The answer to a record, with its stream, its id and its ticket as far as they can be made out."""
    echo, stream = _Echo(), None
    if value and len(value) <= MAX_MESSAGE_BYTES:
        with suppress(*UNREADABLE):
            echo = msgspec.json.decode(value, type=_Echo)
    claimed = echo.stream if isinstance(echo.stream, str) else ""
    with suppress(Rejected):
        stream = name_of(key or claimed.encode()) or (None if keys_required else "default")
    shown = None if value is None else value[:MAX_VALUE].decode(errors="replace")
    return Rejection(stream, error.reason, error.detail, source, shown, _echoed(echo.id), _echoed(echo.ticket))


def _echoed(name: object) -> str | int | None:
    fit = isinstance(name, str | int) and not isinstance(name, bool) and len(str(name).encode()) <= MAX_NAME_BYTES
    return name if fit else None  # type: ignore[return-value]

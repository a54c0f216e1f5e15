"""A stream as one line of an export, with all that is stored of it."""

from collections.abc import Mapping
from typing import Annotated

import msgspec

from hedgerow.engine.limits import MAX_NAME_BYTES
from hedgerow.engine.messages import TICKET_MARK
from hedgerow.engine.state.snapshot import state_error
from hedgerow.engine.state.ticket_format import check_records
from hedgerow.errors import StateError


class _Line(msgspec.Struct, omit_defaults=True):
    stream: Annotated[str, msgspec.Meta(min_length=1)]
    snapshot: bytes
    tickets: list[tuple[str | int, bytes]] = []


def is_header(line: bytes) -> bool:
    """An export's first line is about the input, and holds no stream."""
    return line.lstrip(b"{ ").startswith(b'"positions"')


def to_json(key: bytes, records: Mapping[bytes, bytes]) -> bytes:
    check_records(key, records)
    names = {at: msgspec.json.decode(at.partition(TICKET_MARK)[2]) for at in records if at != key}
    return msgspec.json.encode(_Line(key.decode(), records[key], [(name, records[at]) for at, name in names.items()]))


def from_json(line: bytes | str) -> tuple[bytes, dict[bytes, bytes]]:
    try:
        exported = msgspec.json.decode(line, type=_Line)
    except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
        raise StateError(f"not a line of `hedgerow streams export`: {error}") from None
    key = exported.stream.encode()
    if len(key) > MAX_NAME_BYTES:
        raise state_error(key, f"has a name past the limit of {MAX_NAME_BYTES} bytes")
    records = {key: exported.snapshot}
    records |= {key + TICKET_MARK + msgspec.json.encode(name): data for name, data in exported.tickets}
    check_records(key, records)
    return key, records

"""The sizes past which a message is rejected."""

from dataclasses import dataclass

MAX_ACTIONS = 10_000
MAX_MEMBERS = 64
MAX_NAME_BYTES = 256
MAX_LOSS = 1e100
MAX_FORECAST = 1e50
MIN_PROBABILITY = 1e-100
MAX_MESSAGE_BYTES = 8 * 2**20
MAX_MESSAGE_LOSSES = 2_000_000
MIN_RELATIVE = 1e-50
FILES = 4
"""How many published files a stream remembers."""


@dataclass(frozen=True)
class Limits:
    """The limits of one engine that depend on its settings or its topics."""

    streams: int = 1_000_000
    state_bytes: int = 2**32
    tickets: int = 2_000_000
    """Of each stream."""
    answer_bytes: int = 1_000_000
    snapshot_bytes: int = 8_000_000

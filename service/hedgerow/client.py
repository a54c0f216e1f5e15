"""A client for programs that send losses and act on decisions. It keys each record and reads only commits."""

import time
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, cast
from uuid import uuid4

import msgspec

from hedgerow.engine.messages import Decision, Message, Reason, Rejection, Reset
from hedgerow.engine.plain import plain
from hedgerow.engine.rejected import Rejected, check_name
from hedgerow.errors import HedgerowError
from hedgerow.kafka.follower import Follower
from hedgerow.kafka.port import Closing, Column
from hedgerow.kafka.publisher import Publisher
from hedgerow.settings import Settings, load_settings

__all__ = ["Answer", "Client", "Decision", "Feed", "Message", "NoAnswer", "Rejected", "Rejection", "Reset"]

Answer = Decision | Reset | Rejection
Sendable = Message | Mapping[str, float | None] | Sequence[float | None]
"""A message, or just one round's losses."""

STALE_SECONDS = 10.0
"""After so long a pause, starting afresh is quicker than reading past other people's answers."""

_DECODERS: list[msgspec.json.Decoder[Any]] = [msgspec.json.Decoder(kind) for kind in (Decision, Rejection, Reset)]


class NoAnswer(HedgerowError, TimeoutError):
    """Kafka holds the message, and a worker will still answer it."""


class Feed(Closing):
    """The answers committed since it was made, or from the start. Iterating it waits for more, for ever."""

    def __init__(self, settings: Settings, stream: str | None = None, from_start: bool = False) -> None:
        topics = {settings.decisions_topic, settings.rejected_topic}
        self._follower = Follower(settings, topics, from_start=from_start)
        self._key = None if stream is None else stream.encode()

    def __iter__(self) -> Iterator[Answer]:
        while True:
            yield from self.poll(1.0)

    def poll(self, timeout: float) -> list[Answer]:
        """Those that have arrived, waiting at most `timeout` seconds for a first."""
        return [decode_answer(value) for _, value in self.poll_records(timeout)]

    def poll_records(self, timeout: float) -> list[tuple[bytes | None, bytes]]:
        """The same, as keys and JSON."""
        return [
            (key, value)
            for records in self._follower.poll(timeout)
            for key, value in zip(records.keys, records.values, strict=True)
            if value and self._key in (None, key)
        ]

    def close(self) -> None:
        self._follower.close()


class Client(Closing):
    """Takes any setting as a keyword, over the `HEDGEROW_*` variables. Use one client a thread."""

    def __init__(self, settings: Settings | None = None, /, **overrides: Any) -> None:
        self.settings = settings or load_settings(**overrides)
        if settings and overrides:
            raise TypeError("give either settings or keywords")
        self._answers: Feed | None = None
        self._last_asked = 0.0

    def publish(self, stream: str, *messages: Sendable) -> None:
        """Return once Kafka has stored the messages, without waiting for their answers."""
        self.publish_records([_key(stream)] * len(messages), [_encode(_message(each)) for each in messages])

    def publish_records(self, keys: Column, values: Column) -> None:
        """The same, for keys and JSON."""
        try:
            self._publisher.publish(keys, values)
        except HedgerowError:
            self._drop_publisher()  # A producer that has failed once may refuse all that follows.
            raise

    def ask(self, stream: str, message: Sendable, timeout: float = 30) -> Decision:
        """Publish one message and return its decision. Raises `Rejected` or `NoAnswer`."""
        if isinstance(message, Message) and message.reset:
            raise Rejected(Reason.INVALID, "`reset` is not answered with a decision: call Client.reset")
        answer = self._answer(stream, _message(message), timeout)
        assert isinstance(answer, Decision)
        return answer

    def reset(self, stream: str, timeout: float = 30) -> None:
        """Delete the stream, and return once that is committed."""
        self._answer(stream, Message(reset=True), timeout)

    def follow(self, stream: str | None = None, from_start: bool = False) -> Feed:
        """Decisions, resets and rejections: of one stream, or of all."""
        return Feed(self.settings, stream, from_start)

    def close(self) -> None:
        self._drop_answers()
        self._drop_publisher()

    def _drop_publisher(self) -> None:
        if publisher := vars(self).pop("_publisher", None):
            publisher.close()

    @cached_property
    def _publisher(self) -> Publisher:
        return Publisher(self.settings)

    def _answer(self, stream: str, message: Message, timeout: float) -> Decision | Reset:
        if message.id is None:
            message = msgspec.structs.replace(message, id=uuid4().hex)
        check_name("`id`", str(message.id))
        key, value = _key(stream), _encode(message)
        if time.monotonic() - self._last_asked > STALE_SECONDS:
            self._drop_answers()
        # Listening starts first, or a quick answer would be missed.
        answers = self._answers = self._answers or self.follow()
        self.publish_records([key], [value])
        deadline = time.monotonic() + timeout
        while (left := deadline - time.monotonic()) > 0:
            for answer in (decode_answer(json) for to, json in answers.poll_records(left) if to == key):
                if answer.id == message.id:
                    self._last_asked = time.monotonic()
                    if isinstance(answer, Rejection):
                        raise Rejected(answer.reason, answer.detail)
                    return answer
        topic = self.settings.losses_topic
        raise NoAnswer(f"no answer within {timeout:g} s: is `hedgerow run` reading the topic {topic}?")

    def _drop_answers(self) -> None:
        if self._answers:
            self._answers.close()
        self._answers = None


def decode_answer(value: bytes) -> Answer:
    for decoder in _DECODERS:
        try:
            return cast(Answer, decoder.decode(value))
        except (msgspec.MsgspecError, UnicodeError, RecursionError):
            continue
    raise HedgerowError(f"{value[:60]!r} is not an answer: check the decisions and rejected topics' names")


def _key(stream: str) -> bytes:
    check_name("the stream's name", stream)
    if not stream:
        raise Rejected(Reason.KEY, "a stream needs a name")
    return stream.encode()


def _message(given: Sendable) -> Message:
    losses: Any = dict(given) if isinstance(given, Mapping) else given
    return given if isinstance(given, Message) else Message(losses=losses)


def _encode(message: Message) -> bytes:
    """Checked here, since JSON would turn NaN and infinity into null, which means an absent action."""
    try:
        fields = msgspec.to_builtins(message, enc_hook=plain)
        return msgspec.json.encode(msgspec.convert(fields, Message))
    except (msgspec.ValidationError, TypeError) as error:
        raise Rejected(Reason.INVALID, str(error).replace("`$.", "`")) from None

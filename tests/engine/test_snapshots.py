import math
import random
import struct
import zlib
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import ClassVar

import msgspec
import numpy as np
import pytest
from pytest import approx

from hedgerow.engine.state.export_line import from_json, to_json
from hedgerow.engine.state.summary import summarize
from hedgerow.errors import StateError
from hedgerow.sdk import Learner
from tests.playing import HALVING, engine_for, send


def exported(name):
    lines = (Path(__file__).parent / name).read_bytes().splitlines()
    return {key: value for line in lines for key, value in from_json(line)[1].items()}


FORMATS = {number: exported(f"format-{number}.jsonl") for number in (1, 2)}
GOLDEN = FORMATS[2]
each_format = pytest.mark.parametrize("golden", FORMATS.values(), ids=map(str, FORMATS))
OPENING = [{"losses": {"a": 0, "b": 1, "c": 1}, "seq": 3}, {"actions": ["c", "a"]}]


def sealed(data):
    return data + zlib.crc32(data).to_bytes(4)


@each_format
def test_a_stored_stream_goes_on_from_where_it_stood(golden):
    engine = engine_for(HALVING, snapshots={b"default": golden[HALVING.encode()]})
    duplicate, answer = send(engine, {"losses": [0, 0], "seq": 3}, {"actions": ["a", "b", "c"], "losses": [0, 0, 0]})
    assert duplicate["reason"] == "duplicate"
    assert (answer["round"], answer["regret"]) == (3, approx(2 / 3))
    assert answer["decision"] == approx({"a": 0.5, "b": 0.25, "c": 0.25})


# The first `auto` had another pool, so it goes on differently: see tests/learners/test_auto_migration.py.
@pytest.mark.parametrize(("number", "key"), [pair for pair in product(FORMATS, GOLDEN) if pair != (1, b"auto")])
def test_each_learner_still_reads_the_state_that_it_stored(number, key):
    golden = FORMATS[number]
    learner, bandit = key.decode(), key in (b"exp3", b"tsallis-inf")
    pull = {"actions": ["a", "b", "c"], "action": "b", "loss": 1, "probability": 0.5}
    fresh, restored = engine_for(learner), engine_for(learner, snapshots={b"default": golden[key]})
    send(fresh, *([pull, pull | {"loss": 0, "action": "a"}] if bandit else OPENING))
    (expected,), (answer,) = (send(engine, pull if bandit else [0.5, 0.25]) for engine in (fresh, restored))
    assert not restored.takeovers
    assert answer.pop("decision") == approx(expected.pop("decision"))
    assert answer == approx(expected)


def test_the_format_is_as_documented():
    engine = engine_for(HALVING)
    send(engine, *OPENING)
    data = engine.checkpoint()[b"default"]
    assert data == sealed(data[:-4]) and data[:3] == b"HR\x02"
    seq, kind, size, names, order, [(spec, _, version, fields, row)], pending, files = msgspec.msgpack.decode(
        data[3:-4]
    )
    assert (seq, kind, size, names, order, spec, version) == (3, 1, 3, ["a", "b", "c"], [2, 0], HALVING, 2)
    assert (pending, files) == (None, [])
    assert fields.startswith("centre:3 dual:3 rate.tau ")
    values = struct.unpack(f"<{len(row) // 8}d", row)
    assert values[:4] == approx((1, 2 / 3, 0, 2 / 3))
    assert values[22:25] == approx((2 / 3, 0, 1 / 3))
    assert values[40] == approx(1 / math.log(2))


@dataclass
class Counts:
    rounds: float
    losses: np.ndarray


@dataclass
class Reordered:
    losses: np.ndarray
    rounds: float


class Counting(Learner):
    name = "counting"
    state: ClassVar[type] = Counts

    def start(self, decision):
        return self.state(rounds=0.0, losses=np.zeros(len(decision)))

    def step(self, state, feedback, decision):
        state.rounds += 1
        state.losses += feedback.sent
        decision[:] = (state.losses + state.rounds) / (state.losses + state.rounds).sum()


def test_fields_are_stored_by_name_and_not_by_their_place_in_memory():
    class Rewritten(Counting):
        state = Reordered

    first = engine_for(Counting())
    send(first, [1, 5])
    (answer,) = send(engine_for(Rewritten(), snapshots=first.checkpoint()), [1, 5])
    assert answer["decision"] == approx([4 / 16, 12 / 16])


def test_state_with_other_fields_is_refused_unless_its_version_is_raised():
    class Changed(Counting):
        def start(self, decision):
            return Counts(0.0, np.zeros((2, len(decision))))

    first = engine_for(Counting())
    send(first, [1, 5])
    with pytest.raises(StateError, match="another shape"):
        engine_for(Changed(), snapshots=first.checkpoint())


def test_export_lines_carry_snapshots_exactly():
    key = "é".encode()
    assert from_json(to_json(key, {key: GOLDEN[b"omd"]})) == (key, {key: GOLDEN[b"omd"]})
    with pytest.raises(StateError, match="export"):
        from_json('{"stream": "s"}')


def test_a_newer_or_corrupt_snapshot_is_named_and_never_served():
    data = GOLDEN[b"omd"]
    with pytest.raises(StateError, match=r"'s' .* format 3.*upgrade"):
        engine_for("omd").restore(b"s", b"HR\x03" + data[3:])
    for at in range(3, len(data)):
        for damaged in (data[:at], data[:at] + bytes([data[at] ^ 16]) + data[at + 1 :]):
            with pytest.raises(StateError, match=r"'s' .* corrupt"):
                summarize(b"s", damaged)


@pytest.mark.parametrize(
    ("rounds", "field"), [(1.25, ""), (-1, ""), (1, f" x:0:{10**20}"), (1, " x:0:-1"), (1, " dual:0")]
)
def test_a_row_that_no_engine_could_have_written_is_corrupt(rounds, field):
    body = msgspec.msgpack.decode(GOLDEN[b"omd"][3:-4])
    (row,) = body[5]
    row[3:] = row[3] + field, struct.pack("<d", rounds) + row[4][8:]
    with pytest.raises(StateError, match="corrupt"):
        summarize(b"s", sealed(b"HR\x02" + msgspec.msgpack.encode(body)))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@each_format
@pytest.mark.parametrize("learner", ["omd", "hedge:cap=0.9"])
def test_damage_with_a_right_checksum_is_refused_or_leaves_a_stream_that_answers(golden, learner):
    rng, engine, refused = random.Random(0), engine_for(learner), 0
    oddities = [struct.pack("<d", x) for x in (float("nan"), float("inf"), -1, 0.5, 1e300)] + [
        b"\xc0",
        b"\xdd",
        b"\x00",
    ]
    for _ in range(3000):
        data, patch = bytearray(golden[b"omd"][:-4]), rng.choice([*oddities, rng.randbytes(1)])
        at = len(data) - 8 * rng.randrange(1, len(data) // 8) if len(patch) == 8 else rng.randrange(3, len(data))
        data[at : at + len(patch)] = patch
        before = list(engine.summaries())
        try:
            engine.restore(b"default", sealed(bytes(data)))
        except StateError:
            refused += 1
            assert repr(list(engine.summaries())) == repr(before)
        else:
            assert len(send(engine, [0, 1], {"losses": {"new": 1, "a": 0}})) == 2
    assert 300 < refused < 2900

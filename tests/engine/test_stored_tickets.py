import math
import random
import struct
import zlib

import msgspec
import pytest
from pytest import approx

from hedgerow.errors import StateError
from tests.engine.test_snapshots import exported, sealed
from tests.playing import HALVING, checkpoint, engine_for, send

GOLDEN = exported("tickets-1.jsonl")
"""Each stream has had the round {"a": 1, "b": 0} or its like, then the tickets that RESULTS settle."""
RESULTS = {
    b"losses": ({"ticket": 7, "losses": {"a": 3, "b": 0}}, 1),
    b"forecasts": ({"ticket": "mar-1", "outcome": 5}, 1),
    b"draws": ({"ticket": "r9", "loss": 0.3}, 0.3),
    b"early": ({"ticket": "r9", "action": "a", "probability": 0.5}, 0.7),
}


@pytest.mark.parametrize("stream", RESULTS)
def test_stored_tickets_of_each_kind_are_settled_by_the_learners_that_their_streams_keep(stream):
    engine, (result, loss) = engine_for(None, snapshots=GOLDEN), RESULTS[stream]
    (answer,) = send(engine, result, keys=[stream])
    assert (answer["round"], answer["loss"], engine.takeovers) == (3, approx(loss), [])


def test_the_format_is_as_documented():
    engine = engine_for(f"{HALVING},wait=1h", shadows=["ftl"])
    send(engine, {"losses": {"a": 1, "b": 0, "c": 0}}, {"ticket": "é", "actions": ["b", "a"], "time": 60})
    ((key, data),) = engine.checkpoint_tickets().items()
    assert (key, data[:3], data[-4:]) == (b'default\xfe"\xc3\xa9"', b"HT\x01", zlib.crc32(data[:-4]).to_bytes(4))
    end = 7 + int.from_bytes(data[3:7])
    kind, size, names, (live, shadow) = msgspec.msgpack.decode(data[7:end])
    assert (kind, size, names) == (1, 2, ["b", "a"])
    assert (live[0], shadow) == (f"{HALVING},wait=1h", ["ftl", "ftl{}", 2, 0])
    expected = [1, 1, 60, 1, 2 / 3, 1 / 3, 1, 0]
    assert struct.unpack("<8d", data[end:-4]) == approx(expected)


def test_a_checkpoint_has_only_the_tickets_that_were_touched_and_none_that_was_never_stored():
    engine = engine_for()
    send(engine, *({"ticket": number, "actions": ["a", "b"]} for number in range(100)))
    assert len(engine.checkpoint_tickets()) == 100
    results = [{"ticket": name, "losses": [0, 1]} for name in (3, 4, "brief")]
    send(engine, [0, 1], {"actions": ["c", "b"]}, {"ticket": "brief"}, *results, {"ticket": 4})
    assert {key: bool(value) for key, value in engine.checkpoint_tickets().items()} == {
        b"default\xfe3": False,
        b"default\xfe4": True,
    }


def test_a_ticket_that_is_settled_twice_over_between_commits_is_still_deleted():
    engine, halves = engine_for(), [{"ticket": 1, "actions": ["a", "b"]}, {"ticket": 1, "losses": [0, 1]}]
    send(engine, halves[0])
    checkpoint(engine)
    for message in (halves[1], *halves):
        send(engine, message)
    assert engine.checkpoint_tickets() == {b"default\xfe1": None}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({b"losses\xfe7": None}, "had 1 open tickets, and 0 are stored"),
        ({b"losses": None}, "has tickets but no snapshot"),
        ({b"losses\xfe7": b"HT\x02"}, "format 2.*upgrade"),
        ({b"losses\xfe7": GOLDEN[b"losses\xfe7"][:-1]}, "corrupt ticket 7"),
        ({b"losses\xfe7": GOLDEN[b'draws\xfe"r9"']}, "not for its actions or its kind"),
    ],
)
def test_tickets_that_do_not_fit_their_snapshot_are_named_and_never_served(change, cause):
    with pytest.raises(StateError, match=f"'losses' .*{cause}"):
        engine_for(None, snapshots=GOLDEN | change)


@pytest.mark.parametrize("stream", RESULTS)
def test_damage_with_a_right_checksum_is_refused_or_leaves_a_stream_that_answers(stream):
    own = {key: value for key, value in GOLDEN.items() if key.partition(b"\xfe")[0] == stream}
    rng, (key,), refused = random.Random(0), own.keys() - {stream}, 0
    oddities = [struct.pack("<d", x) for x in (math.inf, -1, -7, 0.5, 2, 1e300)]
    for _ in range(150):
        data, patch = bytearray(own[key][:-4]), rng.choice([*oddities, rng.randbytes(1)])
        at = len(data) - 8 * rng.randrange(1, 9) if len(patch) == 8 else rng.randrange(3, len(data))
        data[at : at + len(patch)] = patch
        try:
            engine = engine_for(None, snapshots=own | {key: sealed(bytes(data))})
        except StateError:
            refused += 1
        else:
            (answer,) = send(engine, RESULTS[stream][0], keys=[stream])
            assert answer["ticket"] == RESULTS[stream][0]["ticket"]
    assert 15 < refused < 140

import json
import subprocess
import sys

import pytest

from tests.playing import engine_for, ledgers, play, send

MANY = [f"action-{i}" for i in range(10_000)]


def test_ten_thousand_actions_work_and_one_more_is_refused():
    engine = engine_for("hedge")
    answers = send(engine, {"losses": dict.fromkeys(MANY, 1) | {"action-7": 0}}, {"losses": {"extra": 1}})
    assert max(answers[0]["decision"], key=answers[0]["decision"].get) == "action-7"
    assert "10000 actions" in answers[1]["detail"]
    assert len(engine.checkpoint()[b"default"]) < 1_000_000


def test_a_name_is_limited_in_bytes():
    answers = play("hedge", {"actions": ["é" * 128]}, {"actions": ["é" * 129]}, {"losses": {"x" * 257: 1}})
    assert [answer.get("reason") for answer in answers] == [None, "limit", "limit"]


@pytest.mark.parametrize("limit", ["answer_bytes", "snapshot_bytes"])
def test_nothing_is_accepted_whose_answer_or_snapshot_would_not_fit(limit):
    engine, nasty = engine_for("hedge:sample=true", **{limit: 30_000}), "\x01" * 250
    for count in range(1, 200):
        message = {"losses": {f"{nasty}{i}": -1e-100 / 3 for i in range(count)}, "id": nasty}
        (answer,) = send(engine, message, keys=[nasty.encode()])
        if "reason" in answer:
            break
        sizes = {
            "answer_bytes": json.dumps(answer, separators=(",", ":")),
            "snapshot_bytes": engine.checkpoint()[nasty.encode()],
        }
        assert len(sizes[limit]) <= 30_000
    assert count > 5 and "limit of 30000 bytes" in answer["detail"]


def test_a_shadow_with_no_room_in_the_snapshot_is_left_out():
    engine = engine_for("hedge", ["omd"], snapshot_bytes=100_000)
    assert "reason" not in send(engine, [0] * 1000)[0]
    assert (list(ledgers(engine)), engine.shadow_failures) == (["hedge"], 1)


@pytest.mark.parametrize(("limits", "setting"), [({"streams": 2}, "max_streams"), ({"state_bytes": 2100}, "max_state")])
def test_a_full_partition_refuses_new_streams_until_one_is_reset(limits, setting):
    messages = [0, 1], [0, 1], [0, 1], [0, 1], {"reset": True}, [0, 1]
    answers = send(engine_for(**limits), *messages, keys=[b"a", b"b", b"c", b"a", b"b", b"c"])
    assert [setting in answer.get("detail", "") for answer in answers] == [False, False, True, False, False, False]


UNDER_A_MEMORY_CAP = """
import resource, psutil
from tests.playing import engine_for, send

engine = engine_for("hedge")
send(engine, {"actions": [str(i) for i in range(10_000)]}, [0] * 10_000)
cap = psutil.Process().memory_info().vms + 300 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for value in [
    b'{"rounds": [' + b'{"1":1},' * 200_000 + b'{"1":1}]}',
    b'{"stream": "s", "rounds": [' + b",".join(b'{"%d":1}' % i for i in range(9_000)) + b"]}",
    b"[" + b"0," * 4_000_000 + b"0]",
    b"[" + b"0," * 20_000_000 + b"0]",
    b'{"id": "' + b"x" * 8_000_000 + b'", "losses": [0]}',
]:
    print(send(engine, value)[0]["reason"])
# A poll of tiny messages, each with a large answer.
blocks = engine.process([None] * 1500, [b'{"losses": {"1": 1}}'] * 1500, None)
print(sum(len(block.values) for block in blocks))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
def test_oversized_messages_are_rejected_and_large_answers_stream_under_a_memory_cap():
    done = subprocess.run([sys.executable, "-c", UNDER_A_MEMORY_CAP], capture_output=True, text=True)
    assert done.stdout.split() == ["limit"] * 5 + ["1500"], done.stderr


def test_tiny_bandit_messages_with_large_answers_are_answered_a_few_at_a_time():
    engine = engine_for("exp3")
    send(engine, {"actions": MANY})
    blocks = engine.process([None] * 40, [b'{"action": "action-1", "loss": 1, "probability": 1}'] * 40, None)
    assert max(len(block.values) for block in blocks) < 20

import json
import math
import os
import signal
import subprocess
import tracemalloc

import pytest

from hedgerow.files.source import read
from hedgerow.tables.reading import Reading
from tests.support import HEDGEROW

TABLE = {"t.csv": "eu,us\n0,1\n1,0.5\n"}


def objects(text):
    return [json.loads(line) for line in text.splitlines()]


def test_a_table_is_answered_a_decision_a_row(hedgerow):
    result = hedgerow("replay", "t.csv", "--learner", "hedge:eta=1", "--stream", "web", files=TABLE)
    first, second = objects(result.stdout)
    assert (result.exit_code, objects(result.stderr)) == (0, [{"note": 'read as actions: column "eu", column "us"'}])
    assert (first["stream"], first["round"], first["loss"], second["round"]) == ("web", 2, 0.5, 3)
    assert first["decision"]["eu"] == pytest.approx(1 / (1 + math.exp(-1)))
    assert second["decision"]["eu"] == pytest.approx(1 / (1 + math.exp(-0.5)))


def test_rejections_go_to_stderr_in_the_order_of_their_lines(hedgerow):
    text = "date,a,b\n2024-01-01,,\n2024-01-02,1,oops\n2024-01-03,1,2\n2024-01-04,1e200,2\n"
    result = hedgerow("replay", "t.csv", files={"t.csv": text})
    _, note, *rejections = objects(result.stderr)
    assert '"date"' in note["note"]
    assert [each["source"] for each in rejections] == [{"file": "t.csv", "line": line} for line in (2, 3, 5)]
    assert 'row 3, column "b"' in rejections[1]["detail"]
    assert ([each["round"] for each in objects(result.stdout)], result.exit_code) == ([2], 1)


def test_stdin_is_json_lines_unless_it_is_plainly_a_table(hedgerow):
    assert objects(hedgerow("replay", "-", stdin="oops, no\n[1, 2]\n").stderr)[0]["reason"] == "malformed"
    assert objects(hedgerow("replay", "-", stdin="oops\n").stderr)[0]["reason"] == "malformed"
    assert hedgerow("replay", "-", stdin=TABLE["t.csv"]).stdout == hedgerow("replay", "t.csv", files=TABLE).stdout


def test_a_summary_is_one_object_a_stream(hedgerow):
    text = "stream,a,b\nx,0,1\ny,4,2\nx,1,0\n"
    x, y = objects(hedgerow("replay", "t.csv", "--summary", "--learner", "ftl", files={"t.csv": text}).stdout)
    assert (x["stream"], x["rounds"], x["total_loss"], x["regret"]) == ("x", 2, 1.5, 0.5)
    assert (y["stream"], y["rounds"], y["total_loss"], y["decision"]) == ("y", 1, 3, {"a": 0, "b": 1})


def test_an_outcome_turns_the_table_into_forecasts(hedgerow):
    result = hedgerow("replay", "t.csv", "--outcome", "y", "--summary", files={"t.csv": "a,b,y\n10,14,9\n"})
    assert objects(result.stdout)[0]["rmse"] == 3


def test_a_bandit_run_depends_on_its_seed_and_reports_the_true_regret(hedgerow):
    def run(seed):
        flags = ("--learner", "exp3", "--bandit", "--seed", seed, "--summary")
        return json.loads(hedgerow("replay", "t.csv", *flags, files={"t.csv": "a,b\n" + "1,3\n" * 50}).stdout)

    assert run(1) == run(1) != run(2)
    assert run(1)["regret"] == pytest.approx(run(1)["total_loss"] - 50)


def test_the_config_file_chooses_learners_by_stream(hedgerow):
    files = {"t.csv": "stream,a,b\nweb,0,1\napi,0,1\n", "c.toml": '[learners]\n"w*" = "ftl"\n'}
    result = hedgerow("replay", "t.csv", "--config", "c.toml", files=files)
    assert [each["learner"] for each in objects(result.stdout)] == ["ftl", "auto"]


@pytest.mark.parametrize(("name", "row"), [("t.csv", ",".join(["0.25"] * 10)), ("t.jsonl", f"[0.125, 0.25{' ' * 99}]")])
def test_ten_times_the_rows_take_the_same_memory(tmp_path, name, row):
    def peak(rows):
        (tmp_path / name).write_text(f"{row}\n" * rows)
        tracemalloc.start()
        assert sum(len(block.keys) for block in read(Reading(str(tmp_path / name)), print)) == rows
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(1)
    assert peak(100_000) < 1.3 * peak(10_000)


@pytest.mark.parametrize("ending", ["Ctrl-C", "closed pipe"])
def test_a_live_pipe_is_answered_line_by_line_and_ends_quietly(ending):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)

    def interruptible():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen([*HEDGEROW, "replay", "-"], **pipes, preexec_fn=interruptible) as replay:
        for expected in (2, 3):
            os.write(replay.stdin.fileno(), b"[0, 1]\n")
            assert json.loads(replay.stdout.readline())["round"] == expected
        if ending == "Ctrl-C":
            replay.send_signal(signal.SIGINT)
        else:
            replay.stdout.close()
            os.write(replay.stdin.fileno(), b"[0, 1]\n")
        assert replay.stderr.read() == b""
        assert replay.wait() == (130 if ending == "Ctrl-C" else 1)

import re
import subprocess
import sys
from pathlib import Path

import pytest

from hedgerow.cli import main
from hedgerow.kafka.local import free_port
from hedgerow.settings import Settings

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("repaly t.csv", "replay"),
        ("--verbose", "--verbose"),
        ("replay", "FILE"),
        ("replay missing.csv", "cannot read missing.csv"),
        ("replay .", "directory"),
        ("replay \x1b[2J\n.csv", r"\x1b[2J\n.csv"),
        ("replay t.csv --learner hegde", "did you mean hedge"),
        ("replay t.csv --learner hedge:etta=1", "did you mean eta"),
        ("replay t.csv --sumary", "--summary"),
        ("replay t.csv --seed 1", "--bandit"),
        ("replay t.csv --bandit --learner ftl", "exp3"),
        ("replay t.csv --bandit --outcome a", "give one"),
        ("replay t.csv --outcome y", 'no column "y"'),
        ("replay t.csv --stream=", "--stream"),
        ("compare t.csv --plot p.doc", ".png"),
        ("compare t.csv --plot nowhere/p.png", "no folder nowhere"),
        ("compare t.csv --learner exp3", "exp3 cannot play row 2"),
        ("compare t.csv --learner ftl --learner omd:loss=absolute", "same loss"),
        ("compare empty.jsonl --learner ftl", "no round"),
        ("learners hegde", "did you mean hedge"),
        ("publish", "--scenario"),
        ("publish missing.csv", "cannot read missing.csv"),
        ("publish --scenario calm", "leader-flipping"),
        ("publish --scenario steady --rate nan", "--rate"),
        ("publish t.csv --rounds 5", "--rounds"),
        ("watch --count 0", "--count"),
        ("demo --seconds 0", "--seconds"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(hedgerow, line, cause):
    result = hedgerow(*line.split(" "), files={"t.csv": "a,b\n1,2\n", "empty.jsonl": ""})
    [error] = [line for line in result.stderr.splitlines() if "read as actions" not in line]
    assert cause in error
    assert (result.exit_code, result.stdout) == (2, "")


@pytest.mark.parametrize("command", [("watch",), ("publish", "--scenario", "steady")])
def test_no_broker_gets_one_line_with_its_address(hedgerow, command):
    address = f"127.0.0.1:{free_port()}"
    result = hedgerow(*command, "--bootstrap", address)
    [error] = result.stderr.splitlines()
    assert (address in error, result.exit_code) == (True, 1)


def test_help_loads_no_heavy_library():
    program = "from hedgerow.cli import main; import sys; main(['-h'], standalone_mode=False); print(*sys.modules)"
    words = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout.split()
    assert "hedgerow.cli.compare" in words
    assert not {"numba", "numpy", "kafka", "duckdb", "matplotlib", "clevercsv"} & set(words)


@pytest.mark.parametrize("name", ["demo", "publish", "watch", "replay", "compare"])
def test_every_flag_that_is_not_a_setting_is_documented(name):
    section = (DOCS / "commands.md").read_text().split(f"\n## {name}\n")[1].split("\n## ")[0]
    documented = set(re.findall(r"`(--[a-z-]+)", section + (DOCS / "files.md").read_text()))
    flags = [each for each in main.get_command(None, name).params if each.name not in Settings.model_fields]
    assert {flag for each in flags for flag in each.opts if flag[0] == "-"} - {"--config"} <= documented

"""The manual's examples run, its links lead somewhere, and its tables match the code."""

import io
import os
import re
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path

import pytest

from hedgerow.catalog import discover
from hedgerow.engine.messages import Decision, Message, Reason
from hedgerow.engine.state import snapshot

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
NUMBER = re.compile(r"-?\d+\.\d+(?:e[-+]?\d+)?")


def text(name):
    return PAGES[name].read_text()


def blocks(name):
    return re.findall(r"^```(\w*)\n(.*?)^```$", text(name), re.DOTALL | re.MULTILINE)


def comparable(output):
    """The last digits of a float may differ between processors."""
    lines = NUMBER.sub(lambda number: f"{float(number[0]):.9g}", output).strip().splitlines()
    return [line.rstrip() for line in lines]


def pages_with(language):
    # The client's examples need a broker, and run in its own tests.
    return [name for name in PAGES if name != "client.md" and f"```{language}\n" in text(name)]


@pytest.mark.parametrize("name", pages_with("python"))
def test_python_examples_print_what_the_page_says(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace, listed = {"__name__": "__main__"}, blocks(name)
    for (language, code), (following, expected) in zip(listed, [*listed[1:], ("", "")], strict=True):
        if language == "python":
            with redirect_stdout(io.StringIO()) as printed:
                exec(compile(code, name, "exec"), namespace)
            assert comparable(printed.getvalue()) == comparable(expected if following == "text" else "")


@pytest.mark.parametrize("name", pages_with("console"))
def test_commands_print_what_the_page_says(name, tmp_path):
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for session in (code for language, code in blocks(name) if language == "console"):
        for command, expected in re.findall(r"^\$ ((?:.*[\\|]\n)*.*)\n((?:(?!\$ ).*\n)*)", session, re.MULTILINE):
            done = subprocess.run(
                ["bash", "-c", command],
                cwd=tmp_path,
                env=env,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            assert comparable(done.stdout) == comparable(expected), command


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_to_files_and_headings(name):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text(name)):
        path = PAGES[name].parent / target if target else PAGES[name]
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    assert [name for name in PAGES if name != "README.md" and f"(docs/{name})" not in text("README.md")] == []


def test_every_message_field_and_reason_is_documented():
    for word in [*Message.__struct_fields__, *Decision.__struct_fields__, *Reason]:
        assert re.search(f'[`"]{word}[`"]', text("messages.md")), word


def test_every_learner_and_parameter_is_documented():
    for name, plugin in discover().learners.items():
        for word in (name, *plugin.learner.model_fields):
            assert re.search(f"`{word}[`=]", text("learners.md")), word


def test_the_plugin_tutorial_shows_the_example_as_it_is():
    assert ("python", (ROOT / "plugins/example/hedgerow_regret_matching.py").read_text()) in blocks("plugins.md")


def test_the_snapshot_page_lists_the_ledger_in_its_stored_order():
    ledger = text("snapshots.md").partition("## The ledger")[2].partition("## Tickets")[0]
    assert tuple(re.findall(r"^\| `([a-z_]+)` \|", ledger, re.MULTILINE)) == snapshot.FLOATS + snapshot.VECTORS

"""pandas and Polars, in `hedgerow.replay`, `hedgerow.compare` and `Stream`."""

import subprocess
import sys
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner
from pytest import approx

import hedgerow
from hedgerow import Rejected, Stream
from hedgerow.cli import main
from hedgerow.errors import UsageError
from tests.benchmarks.reference import Reference

each_library = pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
VALUES = np.random.default_rng(0).random((60, 3))
DAYS = [datetime(2025, 1, 1) + timedelta(n // 3) for n in range(60)]
SHOPS = {"shop": [7, 8, 9] * 20, "day": DAYS, "a": VALUES[:, 0], "b": VALUES[:, 1], "y": VALUES[:, 2]}


@each_library
def test_each_stream_of_a_frame_gets_hedges_answers_beside_its_labels(library):
    result = hedgerow.replay(library.DataFrame(SHOPS), "hedge", by="shop", outcome="y")
    assert type(result) is library.DataFrame
    assert (list(result["shop"]), list(result["day"]), list(result["stream"][:3])) == (
        SHOPS["shop"],
        DAYS,
        ["7", "8", "9"],
    )
    reference = Reference(3, 2)
    expected = np.vstack([reference.combine(turn[:, :2], turn[:, 2:]) for turn in VALUES.reshape(20, 3, 3)])
    columns = ["round", "loss", "regret", "bound", "instability", "decision.a", "decision.b"]
    assert result[columns].to_numpy() == approx(expected)


@each_library
@pytest.mark.parametrize(
    "flags", [{}, {"delay": 2}, {"time": "day", "outcome": "y"}, {"prices": True}, {"bandit": True, "label": "y"}]
)
def test_a_frame_gets_what_the_command_writes(library, flags, tmp_path):
    pd.DataFrame(SHOPS).to_csv(tmp_path / "t.csv", index=False)
    words = [word for name, value in flags.items() for word in [f"--{name}", str(value)][: 2 - (value is True)]]
    command = ["replay", str(tmp_path / "t.csv"), "--by", "shop", *words, "--output", str(tmp_path / "o.csv")]
    assert CliRunner().invoke(main, command).exit_code == 0
    written, result = pd.read_csv(tmp_path / "o.csv"), hedgerow.replay(library.DataFrame(SHOPS), by="shop", **flags)
    assert list(result.columns) == list(written.columns)
    numbers = [name for name in written.columns if written[name].dtype == float]
    assert result[numbers].to_numpy().astype(float) == approx(written[numbers].to_numpy(), nan_ok=True)


def test_a_pandas_index_labels_the_rows_and_is_checked_like_a_column():
    frame = pd.DataFrame(SHOPS).set_index(["shop", "day"])
    with pytest.raises(UsageError, match="pass --by shop for a stream each"):
        hedgerow.replay(frame)
    result = hedgerow.replay(frame.iloc[::-1], by="shop", time="day")
    assert result.index.equals(frame.index[::-1])
    assert list(result["round"][:4]) == [21, 21, 21, 20]
    repeated = pd.DataFrame({"a": [0, 1.5], "b": [1.5, 0], "note": ["x", "y"]}, index=[5, 5])
    assert list(hedgerow.replay(repeated)["note"]) == ["x", "y"]


@each_library
def test_a_row_that_cannot_be_played_is_kept_empty_with_a_warning(library):
    frame = library.DataFrame({"a": [0.0, None, 1.0], "b": [1.0, None, None]})
    with pytest.warns(UserWarning, match="row 1: no action is present"):
        result = hedgerow.replay(frame)
    assert result["round"].to_numpy() == approx([2, np.nan, 3], nan_ok=True)
    assert [isinstance(each, str) for each in result["rejected"]] == [False, True, False]


@each_library
def test_a_summary_has_a_row_a_stream(library):
    result = hedgerow.replay(library.DataFrame(SHOPS), "fixed", by="shop", label="y", summary=True)
    assert list(result["total_loss"]) == approx(VALUES[:, :2].mean(axis=1).reshape(20, 3).sum(axis=0))
    assert list(result["decision.a"]) == [0.5] * 3


@each_library
def test_compare_returns_the_ranking(library, tmp_path):
    frame = library.DataFrame(SHOPS)
    ranking = hedgerow.compare(frame, ["hedge", "ftl"], by="shop", outcome="y", plot=tmp_path / "p.png")
    assert type(ranking) is library.DataFrame and (tmp_path / "p.png").stat().st_size
    rmse = dict(zip(ranking["learner"], ranking["rmse"], strict=True))
    assert rmse["uniform mix (mean)"] == approx(np.sqrt(((VALUES[:, :2].mean(axis=1) - VALUES[:, 2]) ** 2).mean()))
    assert list(ranking["relative"]) == sorted(ranking["relative"]) and len(rmse) == 5


@each_library
def test_mistakes_are_named(library):
    frame = library.DataFrame(
        {"cutoff": DAYS[:3], "ds": DAYS[3::3][:3], "a": [1, 2, 4], "b": [3, 1, 2], "y": [1, 1, 2]}
    )
    with pytest.raises(UsageError, match=r"pass --issued cutoff --time ds\. .* a flag is a keyword"):
        hedgerow.replay(frame, outcome="y")
    with pytest.raises(TypeError, match="'outcomes'"):
        hedgerow.replay(frame, outcomes="y")
    with pytest.raises(UsageError, match="'ds' holds something other than numbers"):
        hedgerow.replay(frame, action="ds")
    with pytest.raises(UsageError, match="data frame"):
        hedgerow.replay(VALUES)


def test_a_columns_type_says_whether_it_can_be_an_action():
    numbers = {"a": [0.5, 1.0, 0.2], "b": [1.0, 0.5, 0.7]}
    frames = [
        pd.DataFrame(numbers | {"b": pd.Series([1, pd.NA, 0.7], dtype=object), "kind": pd.Categorical([5, 9, 2])}),
        pl.DataFrame(numbers | {"tags": [[1], [2], [3]], "more": [{"x": 1}] * 3}),
    ]
    for frame in frames:
        assert [name for name in hedgerow.replay(frame).columns if "decision" in name] == ["decision.a", "decision.b"]
    with pytest.raises(UsageError, match='"zip" is text that looks like numbers'):
        hedgerow.replay(pd.DataFrame(numbers | {"zip": ["90210", "10001", "60601"]}))


@pytest.mark.parametrize("delay", [0, 1])
def test_infinity_is_not_an_absent_action(delay):
    with pytest.warns(UserWarning, match='row 1, column "b": it is infinite'):
        hedgerow.replay(pd.DataFrame({"a": [0.5, 1], "b": [1, np.inf]}), delay=delay)


def test_neither_library_is_needed():
    code = "import sys, hedgerow; sys.modules.update(pandas=None, polars=None); hedgerow.replay, hedgerow.compare"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_series_goes_by_its_labels():
    series = pd.Series({"b": 1.0, "a": 0.0})
    for play in (
        lambda stream: stream.update(series),
        lambda stream: stream.send(losses=series.astype("Float64")),
        lambda stream: stream.send(rounds=pd.DataFrame([series])),
        lambda stream: stream.run(pd.DataFrame([series])),
        lambda stream: stream.run([series]),
        lambda stream: stream.run(pl.DataFrame({"b": [1], "a": [0]})),
        lambda stream: stream.update(pd.Series([0.0, 1.0])),
    ):
        play(stream := Stream("hedge", actions=["a", "b"]))
        assert stream.summary().decision["a"] == approx(0.8)


def test_outcomes_go_by_the_frames_index():
    frame, outcomes = pd.DataFrame({"a": [1, 5], "b": [1, 5]}, index=["x", "y"]), pd.Series({"y": 5, "x": 2})
    assert list(Stream().run(frame, outcomes).loss) == [1, 0]
    with pytest.raises(Rejected, match="index"):
        Stream().run(frame, outcomes.rename({"x": "z"}))


@pytest.mark.parametrize("outcomes", [[[2], [3]], [2, np.nan], pd.Series([2, pd.NA]), [2, None], pl.Series([2, None])])
def test_a_missing_outcome_only_asks(outcomes):
    stream = Stream()
    assert list(stream.run([[1, 3], [2, 4]], outcomes).forecast) == approx([2, 3])
    assert stream.summary().rounds == (2 if np.ndim(outcomes) == 2 else 1)


@pytest.mark.parametrize(
    "play",
    [
        lambda stream: stream.run(pl.DataFrame({"day": DAYS[:1], "a": [1]})),
        lambda stream: stream.run(pd.DataFrame({"day": DAYS[:1], "a": [1]})),
        lambda stream: stream.run(np.array([[np.datetime64(1, "ns"), 1]], object)),
        lambda stream: stream.update(pd.Series({"day": DAYS[0], "a": 1})),
        lambda stream: stream.run(pd.DataFrame({"day": pd.Series([np.datetime64(1, "D")], dtype=object), "a": [1]})),
        lambda stream: stream.run(pl.DataFrame({"kind": pl.Series(["1"], dtype=pl.Categorical), "a": [1]})),
        lambda stream: stream.update(np.array([1, 2], "datetime64[ns]")),
        lambda stream: stream.update(pd.Series([1, 2], ["a", "a"])),
    ],
)
def test_dates_are_never_numbers_and_labels_never_repeat(play):
    with pytest.raises(Rejected):
        play(Stream())

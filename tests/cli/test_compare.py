import json
import re
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from pytest import approx

from hedgerow import compare
from hedgerow.backtest.curve import POINTS, Curve
from hedgerow.backtest.player import Results
from hedgerow.tables.blocks import Block

FLIPPING = {"t.csv": "a,b\n0.5,0\n" + "0,1\n1,0\n" * 10}


def table(result):
    """Each row's figures by its name, in the order printed."""
    rows = re.findall(r"^ *\d* +(\S.*?)((?: +[-\d][-\d.,e+]*){3,6})$", result.stdout, re.MULTILINE)
    return {name: [None if x == "-" else float(x.replace(",", "")) for x in row.split()] for name, row in rows}


def test_learners_are_ranked_beside_the_baselines(hedgerow):
    result = hedgerow("compare", "t.csv", "--learner", "ftl", "--learner", "hedge", files=FLIPPING)
    rows = table(result)
    assert list(rows) == ["best fixed action (b)", "uniform mix", "hedge", "ftl"]
    assert rows["best fixed action (b)"] == [10, 0, None, 0]
    assert rows["uniform mix"] == [10.25, 0.25, None, 0]
    assert rows["ftl"] == [20.25, 10.25, 20.25, 20.5]
    assert (result.exit_code, result.stderr) == (0, 'Note: read as actions: column "a", column "b"\n')


@pytest.mark.parametrize(
    ("flags", "learners"), [((), {"auto", "ftl", "ftrl", "hedge", "omd"}), (("--bandit",), {"exp3", "tsallis-inf"})]
)
def test_by_default_all_learners_that_take_the_feedback_compete(hedgerow, flags, learners):
    result = hedgerow("compare", "t.csv", *flags, files=FLIPPING)
    assert table(result).keys() >= learners
    assert result.exit_code == 0


def test_totals_are_over_all_streams_unless_one_is_chosen(hedgerow):
    files = {"t.csv": "stream,a,b\nx,0,2\ny,30,10\n"}
    assert table(hedgerow("compare", "t.csv", "--learner", "ftl", files=files))["ftl"][:2] == [21, 11]
    assert table(hedgerow("compare", "t.csv", "--learner", "ftl", "--stream", "y"))["ftl"][:2] == [20, 10]


def test_the_baseline_is_scored_by_the_learners_forecast_loss(hedgerow):
    flags = ("--outcome", "y", "--learner", "hedge:loss=absolute")
    rows = table(hedgerow("compare", "-", *flags, stdin="a,b,y\n10,14,9\n"))
    assert (rows["uniform mix (mean)"], rows["best fixed action (a)"][0]) == ([3, 2, None, 0, 3], 1)


def test_a_learner_that_rejects_rounds_is_not_ranked_on_the_rest(hedgerow):
    result = hedgerow("compare", "t.csv", "--learner", "ftl", "--learner", "ftl:loss_range=0/0.5", files=FLIPPING)
    assert table(result).keys() == {"ftl", "uniform mix", "best fixed action (b)"}
    assert "ftl:loss_range=0/0.5 cannot play row 3" in result.stderr
    assert result.exit_code == 1


def test_a_bad_row_is_reported_once(hedgerow):
    result = hedgerow("compare", "-", "--learner", "ftl", "--learner", "omd", stdin="a,b\n1,2\nx,2\n")
    assert (result.stderr.count('row 3, column "a"'), result.exit_code) == (1, 1)


def test_a_comparator_that_differs_between_learners_is_pointed_out(hedgerow):
    assert "own best fixed" in hedgerow("compare", "t.csv", "--learner", "ftl:floor=0.2", files=FLIPPING).stdout


def test_the_plot_shows_names_as_they_are(hedgerow, tmp_path):
    files = {"t.csv": "$a^$,_b,東京\n1,2,3\n3,1,2\n"}
    result = hedgerow("compare", "t.csv", "--learner", "omd", "--plot", "p.svg", files=files)
    texts = re.findall("<!-- (.*) -->", (tmp_path / "p.svg").read_text())
    assert {"$a^$", "_b", "東京", "Weights of omd", "uniform mix"} <= set(texts)
    assert result.stderr.endswith("Drew p.svg\n") and result.stderr.count("\n") == 2


def test_a_long_history_is_thinned_evenly_whatever_its_blocks():
    curve = Curve()
    for start in range(0, 10_010, 770):
        numbers = np.ones((770, 7))
        numbers[:, 0] = np.arange(start, start + 770) + 2
        curve.extend(Results(("a",), numbers, []), Block("t"), np.arange(770))
    assert [point.round for point in curve.points] == [*range(1, 10_011, 9), 10_010]
    assert [point.total_loss for point in curve.points] == [point.round for point in curve.points]
    assert len(curve.points) <= POINTS


def as_json_lines(rows, late):
    rounds = [({"forecasts": dict(zip("abc", row, strict=False))}, {"outcome": row[3]}) for row in rows]
    messages = [half | {"ticket": at} for at, halves in enumerate(rounds) for half in halves]
    return "\n".join(map(json.dumps, messages if late else [first | second for first, second in rounds]))


@pytest.mark.parametrize("form", ["table", "--delay", "json", "tickets"])
def test_forecasts_are_ranked_beside_their_mean_their_median_and_the_best_of_them(hedgerow, form):
    rows = [[1, 2, 9, 2], [4, None, 8, 5], [0, 3, 6, 4]]
    text = "a,b,c,outcome\n" + "".join(",".join("" if x is None else str(x) for x in row) + "\n" for row in rows)
    text = as_json_lines(rows, form == "tickets") if form in ("json", "tickets") else text
    found = table(hedgerow("compare", "-", *["--delay", 1] * (form == "--delay"), stdin=text))
    losses = {name: found[name][0] for name in ("uniform mix (mean)", "median", "best fixed action (b)")}
    assert list(losses.values()) == [4 + 1 + 1, 0 + 1 + 1, 0 + 1 + 1]


def streams_of(scales, offset=0):
    """In all but the first stream `a` is steadily better, which a learner finds. In the first it turns each round."""
    rows = [(0, *([0.5, 0] if turn == 0 else [turn % 2 == 0, turn % 2])) for turn in range(20)]
    rows += [(stream, 0.2 + 0.01 * stream, 1) for stream in range(1, len(scales)) for _ in range(20)]
    return "stream,a,b\n" + "".join(f"{s},{a * scales[s] - offset},{b * scales[s] - offset}\n" for s, a, b in rows)


@pytest.mark.parametrize("offset", [0, 50])
def test_each_stream_counts_equally_whatever_its_unit(hedgerow, offset):
    even, uneven = (
        hedgerow("compare", "-", "--learner", "ftl", stdin=streams_of([first] + [1] * 9, offset)) for first in (1, 1e4)
    )
    assert table(uneven)["ftl"][0] > table(uneven)["uniform mix"][0]
    assert list(table(uneven)).index("ftl") < list(table(uneven)).index("uniform mix")
    assert table(uneven)["ftl"][-1] == table(even)["ftl"][-1]
    if not offset:
        ratios = [19.25 / 9.75] + [(19 * a + (a + 1) / 2) / (10 * (a + 1)) for a in 0.2 + 0.01 * np.arange(1, 10)]
        assert table(even)["ftl"][-1] == approx(np.prod(ratios) ** 0.1, abs=1e-3)


@pytest.mark.parametrize("streams", [1, 30])
@pytest.mark.parametrize(("gap", "noise"), [(0, True), (0.5, False)])
def test_it_says_when_a_difference_is_within_noise(hedgerow, streams, gap, noise):
    losses = np.random.default_rng(1).random((3000, 2)) + np.array([0, gap])
    text = "stream,a,b\n" + "".join(f"{at % streams},{a},{b}\n" for at, (a, b) in enumerate(losses))
    said = hedgerow("compare", "-", "--learner", "hedge", stdin=text).stdout
    assert bool(re.search(r"from hedge is within noise for: .*uniform mix", said)) == noise


def test_rewards_are_ranked_highest_first(hedgerow):
    rows = table(hedgerow("compare", "-", "--learner", "ftl:maximize=true", stdin="a,b\n" + "1,0\n" * 4))
    assert [(name, row[0]) for name, row in rows.items()] == [
        ("best fixed action (a)", 4),
        ("ftl:maximize=true", 3.5),
        ("uniform mix", 2),
    ]


def test_prices_are_ranked_by_wealth_with_turnover(hedgerow):
    rows = table(hedgerow("compare", "-", "--prices", "--learner", "ftl", stdin="cash,coin\n1,1\n1,2\n1,1\n"))
    assert rows["uniform mix"][-2:] == approx([1.5 * 0.75, 2 * (2 / 3 - 1 / 2)], abs=0.01)
    assert rows["ftl"][-2] == approx(1.5 * 0.5)


@pytest.mark.parametrize("form", ["table", "json"])
def test_on_a_bandit_log_each_learner_gets_an_estimate_with_an_interval(hedgerow, form):
    rng = np.random.default_rng(0)
    draws = [("a", 1.0, 0.9) if rng.random() < 0.9 else ("b", 0.2, 0.1) for _ in range(3000)]
    draws = [{"action": name, "loss": mean + rng.normal(0, 0.3), "probability": p} for name, mean, p in draws]
    text = "action,loss,probability\n" + "".join(",".join(map(str, draw.values())) + "\n" for draw in draws)
    text = "\n".join(map(json.dumps, [{"actions": ["a", "b"]}, *draws])) if form == "json" else text
    result = hedgerow("compare", "-", "--plot", "p.png", stdin=text)
    rows = table(result)
    _, estimate, low, high, _ = rows["uniform mix"]
    weights = [0.5 / draw["probability"] for draw in draws]
    assert estimate == approx(np.average([draw["loss"] for draw in draws], weights=weights), abs=1e-3)
    assert low < 0.6 < high < low + 0.1 and rows["tsallis-inf"][3] < 0.35
    assert rows["the log's own policy"][1] == approx(np.mean([draw["loss"] for draw in draws]), abs=1e-3)
    assert (result.exit_code, "Left out" in result.stderr) == (0, False)


def test_the_interval_covers_the_truth_even_for_rare_losses():
    rng, rates, logging, covered = np.random.default_rng(0), np.array([0.05, 0.1, 0.15]), np.array([0.8, 0.15, 0.05]), 0
    for _ in range(100):
        drawn = rng.choice(3, 150, p=logging)
        log = {"action": drawn, "loss": rng.random(150) < rates[drawn], "probability": logging[drawn]}
        mix = compare(pd.DataFrame(log), "exp3").set_index("learner").loc["uniform mix"]
        covered += mix["low"] <= rates.mean() <= mix["high"]
    assert covered >= 92


def drawn(hedgerow, monkeypatch, text, *flags):
    figures = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, _: figures.append(figure))
    result = hedgerow("compare", "-", "--plot", "p.png", *flags, stdin=text)
    figures[0].draw_without_rendering()
    return table(result), figures[0]


def test_with_absent_actions_the_curves_end_in_the_order_of_the_ranking(hedgerow, monkeypatch):
    losses = np.random.default_rng(0).random((200, 3)) + np.array([0, 0.3, 0.6])
    text = "a,b,c\n" + "".join(f"{'' if at % 3 else a},{b},{c}\n" for at, (a, b, c) in enumerate(losses))
    rows, figure = drawn(hedgerow, monkeypatch, text)
    names = [name for name in rows if name.isalpha()] + ["uniform mix"]
    ends = [line.get_ydata()[-1] for line in figure.axes[0].lines[: len(names)]]
    assert np.subtract(ends, ends[-1]) == approx([rows[name][0] - rows["uniform mix"][0] for name in names], abs=0.011)


def test_the_plot_has_dates_forecasts_a_scale_for_the_real_candidates_and_whole_legends(hedgerow, monkeypatch):
    names = [letter * 60 for letter in "WM"]
    rows = "".join(f"{date(2031, 1, 1) + timedelta(n)},{n},{n + 2},{n + 2 * (n % 2) + 0.1}\n" for n in range(400))
    _, figure = drawn(
        hedgerow, monkeypatch, f"date,{','.join(names)},outcome\n{rows}", "--learner", "ftl", "--learner", "hedge"
    )
    regret, instability, forecasts = figure.axes[:3]
    assert "2031" in [label.get_text() for label in regret.get_xticklabels()]
    assert instability.get_ylim()[1] < max(line.get_ydata()[-1] for line in instability.lines) / 3
    assert forecasts.lines[0].get_ydata()[-1] == approx(401.1)
    for part in figure.subfigs:
        box = part.legends[0].get_window_extent()
        assert part.bbox.x0 <= box.x0 and box.x1 <= part.bbox.x1 and box.y0 >= 0

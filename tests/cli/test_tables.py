"""Tables as they come, through `replay`. Expected values are worked out by hand, or by `hedge_on` below."""

import csv
import json
import math
import random
import re
from datetime import date, timedelta

import duckdb
import numpy as np
import pytest
from pytest import approx

from hedgerow.files import table as table_module

HEDGE = ("--learner", "hedge:eta=0.01")


def objects(text):
    return [json.loads(line) for line in text.splitlines()]


def lines(*rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def day(number):
    return date(2025, 1, 1) + timedelta(number)


@pytest.fixture
def replay(hedgerow):
    return lambda text, *flags: hedgerow("replay", "t.csv", *flags, files={"t.csv": text})


@pytest.fixture
def summaries(replay):
    def run(text, *flags):
        result = replay(text, *flags, "--summary")
        assert result.exit_code == 0, result.stderr
        return {each["stream"]: each for each in objects(result.stdout)}

    return run


@pytest.fixture(params=[20_000, 7], ids=["one part", "many parts"])
def parts(request, monkeypatch):
    monkeypatch.setattr(table_module, "PART_CELLS", request.param)


def noise(*shape):
    return np.random.default_rng(0).random(shape).round(3).tolist()


SHOPS = [(shop, day(n), *noise(4, 3)[n]) for n in range(4) for shop in "AB"]
SERIES = [(n, *row) for n, row in enumerate(noise(300, 2))]
REFUSED = {
    "two times": (
        lines(("id", "cutoff", "ds", "a", "b", "y"), *(("x", day(0), day(n + 1), n, 2 * n, n) for n in range(3))),
        ["--outcome", "y"],
        "--issued cutoff --time ds",
    ),
    "two times as numbers": (
        lines(("ds", "cutoff", "a", "b", "outcome"), *((n + 1, 0, n / 7, 2 * n / 7, n / 7) for n in range(3))),
        [],
        "--issued cutoff --time ds",
    ),
    "interleaved": (lines(("shop", "day", "a", "b", "c"), *SHOPS), [], "--by shop"),
    "interleaved, with --time": (lines(("shop", "day", "a", "b", "c"), *SHOPS), ["--time", "day"], "--by shop"),
    "interleaved by a number": (
        lines(("shop", "day", "a", "b", "c"), *((ord(row[0]), *row[1:]) for row in SHOPS)),
        [],
        "--by shop",
    ),
    "stacked": (lines(("shop", "day", "a", "b", "c"), *sorted(SHOPS)), [], "--by shop"),
    "stacked far down": (
        lines(("shop", "t", "a", "b"), *((shop, *row) for shop in "AB" for row in SERIES)),
        [],
        "--by shop",
    ),
    "stacked by weeks": (
        lines(("shop", "week", "a", "b"), *((shop, *row) for shop in "AB" for row in SERIES[1:6])),
        [],
        "--by shop",
    ),
    "newest first": (lines(("date", "a", "b"), *((day(-n), 1, 2) for n in range(3))), [], "--time date"),
    "newest first, called day": (lines(("day", "a", "b"), *((day(-n), 1, 2) for n in range(3))), [], "--time day"),
    "weeks that fall": (lines(("week", "a", "b"), *((9 - n, 1.5, 2) for n in range(5))), [], "--time week"),
    "months that fall in one year": (
        lines(("year", "month", "a", "b"), *((2025, 9 - n, 1.5, 2) for n in range(5))),
        [],
        "--time year",
    ),
    "series with several horizons": (
        lines(
            ("name", "cutoff", "ds", "a", "b", "outcome"),
            *((s, day(n // 3), day(n // 3 + 1 + n % 3), *row, n) for s in "AB" for n, *row in SERIES[:12]),
        ),
        ["--issued", "cutoff", "--time", "ds"],
        "--by name",
    ),
    "interleaved, with a row twice": (
        lines(("shop", "date", "a", "b"), *(("ABC"[n % 3], day(n // 3), *row) for n, *row in [SERIES[0], *SERIES])),
        [],
        "--by shop",
    ),
    "interleaved by the hour": (
        lines(
            ("zone", "date", "hour", "a", "b"), *(("AB"[n % 2], day(n // 48), n // 2 % 24, *row) for n, *row in SERIES)
        ),
        [],
        "--by zone",
    ),
    "two numbers that move together": (
        lines(("store", "dept", "date", "a", "b"), *((1 + n % 3, 7 + n % 3, day(n // 3), *row) for n, *row in SERIES)),
        [],
        "--by store --by dept",
    ),
    "a log in other words": ("arm,cost,propensity\n1,3,0.5\n0,2,0.5\n1,4,0.4\n", [], "--logged arm:cost:propensity"),
    "an outcome among losses": ("a,b,Actual\n1,3,2\n4,2,3\n", [], "--outcome Actual"),
    "cross-validation as losses": (
        "cutoff,ds,y,a,b\n1,2,5,4,6\n2,3,6,5,8\n",
        ["--issued", "cutoff", "--time", "ds"],
        "--outcome y",
    ),
    "quotes": ("Close,Volume\n5,900\n6,700\n", ["--prices"], "--label Volume"),
    "newest first, day first": ("date,a,b\n02/03/2025,1,2\n28/02/2025,1,2\n", [], "--time date"),
    "newest first, in words": ('date,a,b\n"Mar 2, 2025",1,2\n"Feb 28, 2025",1,2\n', [], "--time date"),
    "long": (
        lines(("date", "model", "value"), *((day(n // 2), "ab"[n % 2], n / 7) for n in range(6))),
        [],
        "--long model:value",
    ),
    "constant": ("Store,a,b,y\n7,1,2,1\n7,3,5,4\n7,2,1,2\n", ["--outcome", "y"], "--label Store"),
    "constant in each stream": (
        lines(("stream", "size", "a", "b", "y"), *((shop, ord(shop), *values) for shop, _, *values in SHOPS)),
        ["--outcome", "y"],
        "--label size",
    ),
}


@pytest.mark.parametrize(("text", "flags", "advice"), REFUSED.values(), ids=REFUSED)
def test_a_table_that_is_not_a_row_a_round_is_refused_with_flags_that_work(replay, parts, text, flags, advice):
    refused = replay(text, *flags)
    assert (refused.exit_code, refused.stdout) == (2, "")
    assert f"pass {advice}" in refused.stderr
    assert replay(text, *flags, *advice.split()).exit_code == 0


PLAIN = {
    "coarse dates": [(day(n // 3), *row) for n, *row in SERIES[:30]],
    "dates and request ids": [(day(n // 3), f"r{n}", *row) for n, *row in SERIES[:30]],
    "dates and some word": [(day(n // 5), random.Random(n).choice(["eu", "us"]), *row) for n, *row in SERIES[:30]],
    "dates and times of day": [(day(n // 3), f"{8 * (n % 3)}:00", *row) for n, *row in SERIES[:30]],
    "times of day that wrap": [(f"{n % 24}:30", *row) for n, *row in SERIES[:30]],
    "months without full years": [(f"{day(31 * n):%b-%y}", *row) for n, *row in SERIES[:30]],
    "day first": [(f"{day(n):%d/%m/%Y}", *row) for n, *row in SERIES[:70]],
    "month first": [(f"{day(n):%m/%d/%y %I:%M %p}", *row) for n, *row in SERIES[:70]],
    "quarters": [(f"{2020 + n // 4}Q{1 + n % 4}", *row) for n, *row in SERIES[:30]],
}


@pytest.mark.parametrize("rows", PLAIN.values(), ids=PLAIN)
def test_a_plain_table_needs_no_flag(summaries, rows):
    (summary,) = summaries(lines((*["when", "what"][: len(rows[0]) - 2], "a", "b"), *rows)).values()
    assert (summary["rounds"], list(summary["decision"])) == (len(rows), ["a", "b"])


def test_dates_with_hours_in_a_column_of_their_own_need_no_flag(summaries):
    rows = ((day(n // 24), n % 24, *row) for n, *row in SERIES[:100])
    assert list(summaries(lines(("date", "hour", "a", "b"), *rows))["default"]["decision"]) == ["a", "b"]


@pytest.mark.parametrize("name", ["second", "day", "week", "time", "index", "trial", "period", "id"])
def test_measurements_are_never_dropped_for_their_name(replay, name):
    result = replay(lines(("first", name), (9, 2.5), (8, 3.1), (7, 2.2)))
    assert list(objects(result.stdout)[-1]["decision"]) == ["first", name]
    assert f'read as actions: column "first", column "{name}"' in objects(result.stderr)[0]["note"]


def test_small_tables_of_whole_losses_with_coarse_dates_are_hardly_ever_taken_for_groups(replay):
    rng = random.Random(0)
    tables = [
        [(day(n // 2), rng.randint(1, 5), rng.randint(1, 5)) for n in range(2 * days)] for days in [3, 5, 12] * 10
    ]
    assert [replay(lines(("date", "eu", "us"), *rows)).exit_code for rows in tables] == [0] * 30


def test_forecasts_of_one_outcome_do_not_learn_it_from_each_other(replay):
    rows = [(day(n // 3), day(n // 3 - 1 - n % 3), *row, n // 3) for n, *row in SERIES[:12]]
    text, flags = lines(("ds", "cutoff", "a", "b", "outcome"), *rows), ["--time", "ds"]
    assert "forecast the same outcome" in replay(text, *flags, "--label", "cutoff").stderr
    assert replay(text, *flags, "--issued", "cutoff").exit_code == 0


@pytest.mark.parametrize(
    ("header", "time"),
    [
        (("year", "month"), lambda n: (2020 + n // 12, 1 + n % 12)),
        (("Date", "Time"), lambda n: (day(n // 12), f"{n % 12}:30")),
    ],
)
def test_a_time_in_two_columns_orders_the_rows_and_makes_the_rounds(summaries, header, time):
    rows = [(*time(n), *row) for n, *row in SERIES[:40]]
    ordered = summaries(lines((*header, "a", "b"), *rows))
    for others in (rows[::-1], random.Random(0).sample(rows, 40)):
        assert summaries(lines((*header, "a", "b"), *others), "--time", header[0]) == ordered
    long = [(*row[:2], name, value) for row in rows for name, value in zip("ab", row[2:], strict=True)]
    assert summaries(lines((*header, "m", "v"), *long), "--long", "m:v") == ordered


def test_a_pipe_is_refused_at_the_part_that_goes_back(hedgerow, parts):
    result = hedgerow("replay", "-", stdin=REFUSED["stacked far down"][0])
    assert result.exit_code == 2 and "go back at row 302" in result.stderr


def test_by_makes_a_stream_of_each_value_or_of_each_pair(summaries):
    text = "shop,size,a,b\nx,1,0,1\nx/1,,1,0\nx,2,1,0\n".replace(",,", ",/,")
    assert summaries(text, "--by", "size").keys() == {"1", "/", "2"}
    assert summaries(text, "--by", "shop", "--by", "size").keys() == {"x/1", r"x\/1/\/", "x/2"}


@pytest.mark.parametrize("form", ["{}", "{:%d.%m.%Y}", "{:%m/%d/%Y}", "{:%d %b %Y}", "{:%Y%m%d}", "{}T01:00+01:00"])
def test_time_orders_the_rows(summaries, parts, form):
    rows = [(form.format(day(n)), *row) for n, *row in SERIES[:50]]
    ordered = summaries(lines(("when", "a", "b"), *rows), "--time", "when")
    assert summaries(lines(("when", "a", "b"), *random.Random(0).sample(rows, 50)), "--time", "when") == ordered


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        ("d,a\n01/02/2025,1\n02/01/2025,2\n01/01/2025,2\n", ["--time", "d"], "day first or month first"),
        ("i,t,a\n5,4,1\n", ["--issued", "i", "--time", "t"], 'row 2 has its "t" before its "i"'),
        ("i,t,a\n5,6,1\n", ["--issued", "i"], "--issued needs --time"),
        ("i,t,a\n5,6,1\n", ["--issued", "i", "--time", "t", "--delay", 1], "--issued or --delay"),
        ("i,t,a\n5,6,1\n", ["--by", "i", "--time", "i"], "two roles"),
        ("i,t,a\n2025-01-01,1735776000000,1\n", ["--issued", "i", "--time", "t"], "not in one unit"),
        ("m,v\nx,1\n", ["--long", "m:v"], "--time"),
        ("m,v\nx,1\n", ["--long", "m"], "NAME:VALUE"),
        ("t,shop,m,v\n1,A,x,1\n1,B,x,2\n", ["--long", "m:v"], 'rows 2 and 3 both give "x" .*--by shop'),
        ("t,m,v,outcome\n1,x,1,5\n1,y,2,6\n", ["--long", "m:v"], "row 2 has another outcome"),
        ("a,b\n1,2\n", ["--bandit", "--delay", 1], "--bandit"),
    ],
)
def test_flags_that_do_not_fit_the_table_are_refused_before_any_answer(replay, text, flags, cause):
    result = replay(text, *flags)
    assert (result.exit_code, result.stdout) == (2, "")
    assert re.search(cause, result.stderr)


def hedge_on(rows):
    """Each row's squared error under Hedge, which has seen the rows whose time is not after its issue."""
    sums, issued, waiting = np.zeros(2), {}, []

    def weights():
        return np.exp(-0.01 * sums) / np.exp(-0.01 * sums).sum()

    for at, (issue, time, *forecasts, outcome) in sorted(enumerate(rows), key=lambda row: row[1][0]):
        for known in sorted(each for each in waiting if each[0] <= issue):
            waiting.remove(known)
            sums += 2 * (weights() @ known[2] - known[3]) * np.array(known[2])
        issued[at] = (weights() @ forecasts - outcome) ** 2
        waiting.append((time, at, forecasts, outcome))
    return [issued[at] for at in range(len(rows))]


def forecast_rows(count, seed):
    rng = random.Random(seed)
    return [(n // 2, n // 2 + rng.randrange(6), rng.uniform(0, 9), rng.uniform(3, 20), 5.0) for n in range(count)]


def read_csv(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("newest_first", [False, True])
def test_a_decision_knows_only_the_results_that_came_before_its_issue(replay, parts, tmp_path, newest_first):
    streams = {name: forecast_rows(40, name) for name in "AB"}
    rows = [(name, *row) for name, rows in streams.items() for row in rows]
    rows = rows[::-1] if newest_first else rows
    flags = ("--by", "shop", "--issued", "i", "--time", "t", "--outcome", "y", *HEDGE, "--output", "out.csv")
    assert replay(lines(("shop", "i", "t", "a", "b", "y"), *rows), *flags).exit_code == 0
    written = read_csv(tmp_path / "out.csv")
    assert [(row["shop"], int(row["i"]), int(row["t"])) for row in written] == [row[:3] for row in rows]
    for name in streams:
        own = [row for row in written if row["stream"] == name]
        assert [float(row["loss"]) for row in own][:: -1 if newest_first else 1] == approx(hedge_on(streams[name]))
    for row, (*_, a, b, _) in zip(written, rows, strict=True):
        assert float(row["forecast"]) == approx(a * float(row["issued.a"]) + b * float(row["issued.b"]))


@pytest.mark.parametrize("delay", [0, 1, 5])
def test_delay_is_the_same_without_dates(summaries, parts, delay):
    rows = [(n, n + delay + 1, *row[2:]) for n, row in enumerate(forecast_rows(30, 0))]
    summary = summaries(lines(("a", "b", "outcome"), *(row[2:] for row in rows)), "--delay", delay, *HEDGE)["default"]
    assert (summary["total_loss"], summary["open_tickets"]) == (approx(sum(hedge_on(rows))), 0)


def test_late_losses_with_or_without_names(summaries):
    for header in ("a,b\n", ""):
        summary = summaries(header + "0,1\n" * 4, "--delay", 2, "--learner", "ftl")["default"]
        assert summary["total_loss"] == 3 * 0.5


@pytest.mark.parametrize("order", ["by time", "by model"])
@pytest.mark.parametrize("flags", [[], ["--delay", 2]])
def test_a_long_table_gives_the_answers_of_the_wide_one(replay, parts, tmp_path, order, flags):
    wide = [(shop, day(n), a, b if n % 5 else "", 0.5) for n, a, b in SERIES[:12] for shop in "AB"]
    long = [
        (*row[:2], name, value, row[4])
        for row in wide
        for name, value in zip("ab", row[2:4], strict=True)
        if value != ""
    ]
    long = sorted(long, key=lambda row: row[2]) if order == "by model" else long
    flags = ["--by", "shop", *flags, "--output"]
    assert replay(lines(("shop", "date", "a", "b", "outcome"), *wide), *flags, "wide.csv").exit_code == 0
    assert (
        replay(lines(("shop", "date", "m", "v", "outcome"), *long), "--long", "m:v", *flags, "long.csv").exit_code == 0
    )
    expected = {(row["shop"], row["date"]): row for row in read_csv(tmp_path / "wide.csv")}
    written = read_csv(tmp_path / "long.csv")
    assert [row.pop("m") for row in written] == [row[2] for row in long]
    assert written == [expected[shop, str(when)] for shop, when, *_ in long]


def test_each_stream_of_a_long_table_has_only_its_own_actions(summaries):
    found = summaries("t,stream,m,v\n1,A,x,1\n1,A,y,2\n1,B,z,1\n1,B,y,2\n", "--long", "m:v", "--learner", "ftl")
    assert [each["decision"] for each in found.values()] == [{"x": 1, "y": 0}, {"y": 0, "z": 1}]


@pytest.mark.parametrize(
    ("header", "flags"), [("action,loss,probability,note", []), ("arm,cost,p,note", ["--logged", "arm:cost:p"])]
)
@pytest.mark.parametrize("delay", [0, 2])
def test_a_log_is_bandit_feedback(summaries, header, flags, delay):
    text = f"{header}\n" + "red,1,0.5,3\nblue,0,0.5,7\n" * 6
    summary = summaries(text, *flags, "--delay", delay)["default"]
    assert (summary["rounds"], summary["total_loss"]) == (12, 6)
    assert summary["decision"]["blue"] > 0.7 and summary["decision"].keys() == {"red", "blue"}


@pytest.mark.parametrize("delay", [0, 1])
def test_prices_make_a_portfolio_that_holds_through_a_gap(summaries, parts, delay):
    text = "date,up,down,new\n" + lines(
        *((day(n), *row) for n, row in enumerate([(1, 8, ""), (2, "", ""), (4, 2, 5), (4, 2, 10)]))
    )
    summary = summaries(text, "--prices", "--learner", "fixed", "--delay", delay)["default"]
    wealth = (2 + 1) / 2 * (2 + 0.25) / 2 * (1 + 1 + 2) / 3
    assert (summary["rounds"], summary["wealth"], summary["total_loss"]) == approx((3, wealth, -math.log(wealth)))


def test_rows_that_lack_what_the_flags_need_are_left_out_and_named(replay):
    result = replay("shop,t,a\nx,1,5\n,2,5\nx,soon,5\nx,4,-1\nx,5,6\n", "--by", "shop", "--time", "t", "--prices")
    details = [each["detail"] for each in objects(result.stderr) if "detail" in each]
    assert [detail.partition(":")[0] for detail in details] == [
        'row 3, column "shop"',
        'row 4, column "t"',
        'row 5, column "a"',
    ]
    assert (result.exit_code, [each["forecast"] for each in objects(result.stdout)]) == (1, [1.2])


def test_output_has_a_row_for_each_row_with_the_answer_that_is_printed(replay, parts, tmp_path):
    text = "round,note,a,=b\n1,=cmd(),0,1\n2,z,oops,1\n3,+x,,\n4,ok,1,0.5\n"
    printed = objects(replay(text).stdout)
    result = replay(text, "--output", "out.csv")
    assert (result.exit_code, result.stdout) == (1, "")
    written = read_csv(tmp_path / "out.csv")
    assert [row["note"] for row in written] == ["'=cmd()", "z", "'+x", "ok"]
    assert [row["input.round"] for row in written] == ["1", "2", "3", "4"]
    assert [row["rejected"][:6] for row in written] == ["", "row 3,", "no act", ""]
    for row, answer in zip(written[::3], printed, strict=True):
        fields = answer | {f"decision.{name}": x for name, x in answer.pop("decision").items()}
        fields.pop("decision", None)
        assert {name: type(value)(row[name]) for name, value in fields.items()} == fields

    replay(text, "--output", "out.parquet")
    assert duckdb.sql(f"SELECT note, round FROM '{tmp_path}/out.parquet'").fetchall()[::3] == [("=cmd()", 2), ("ok", 3)]


@pytest.mark.parametrize(
    ("path", "cause"), [("t.csv", "being read"), ("o.txt", ".csv or .parquet"), ("x/o.csv", "no folder")]
)
def test_an_output_that_cannot_be_written_is_refused(replay, path, cause):
    assert cause in replay("a,b\n1,2\n", "--output", path).stderr


def test_a_refused_table_leaves_an_earlier_output_as_it_was(replay, tmp_path):
    (tmp_path / "out.csv").write_text("kept")
    assert replay(REFUSED["stacked"][0], "--output", "out.csv").exit_code == 2
    assert {path.name: path.read_text()[:4] for path in tmp_path.iterdir()} == {"t.csv": "shop", "out.csv": "kept"}

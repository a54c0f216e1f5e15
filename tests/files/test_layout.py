"""Which row is the header, and which columns are actions."""

import pytest

from hedgerow.errors import UsageError


@pytest.mark.parametrize(
    ("text", "losses"),
    [
        ("a,b\n1,0\n2,1\n3,0\n", [{"a": 1, "b": 0}, {"a": 2, "b": 1}, {"a": 3, "b": 0}]),
        ("ts,ucb\n0,1\n1,1\n0,0\n", [{"ts": 0, "ucb": 1}, {"ts": 1, "ucb": 1}, {"ts": 0, "ucb": 0}]),
        ("id,no,na\n0.5,0.2,1\n0.1,0.3,2\n", [{"id": 0.5, "no": 0.2, "na": 1}, {"id": 0.1, "no": 0.3, "na": 2}]),
        ("eu_time,us_time\n31,40\n35,38\n", [{"eu_time": 31, "us_time": 40}, {"eu_time": 35, "us_time": 38}]),
        ("a,b\n,1\n,2\n", [{"a": None, "b": 1}, {"a": None, "b": 2}]),
        ("a\n0.5\n0.25\n", [{"a": 0.5}, {"a": 0.25}]),
        ("0,1\n1,0\n0,1\n", [[0, 1], [1, 0], [0, 1]]),
        ("0,1\n0.5,0.5\n", [[0, 1], [0.5, 0.5]]),
        ("0,1;0,2\n0,3;0,4\n", [[0.1, 0.2], [0.3, 0.4]]),
        (",0,1\n0,0.5,0.2\n1,0.1,0.3\n", [{"0": 0.5, "1": 0.2}, {"0": 0.1, "1": 0.3}]),
        ("date,2023,2024\n2024-01-01,5,6\n", [{"2023": 5, "2024": 6}]),
        ("a,b,7\n1,2,3\n", [{"a": 1, "b": 2, "7": 3}]),
        ('"a, b",c\n1,2\n', [{"a, b": 1, "c": 2}]),
        ("Latency, by region\n\neu,us\n1,2\n", [{"eu": 1, "us": 2}]),
        ("group,group\neu,us\n1,2\n", [{"eu": 1, "us": 2}]),
        ("sep=;\neu;us\n1,5;2\n", [{"eu": 1.5, "us": 2}]),
        ("Rows,1\ndate,eu,us\n2024-01-01,1,2\n", [{"eu": 1, "us": 2}]),
        ("kind,a,b\nday,1,2\nweek,3,1\n", [{"a": 1, "b": 2}, {"a": 3, "b": 1}]),
    ],
)
def test_real_losses_stay_losses(load, text, losses):
    table = load(text)
    assert (table.losses, table.bad) == (losses, [])


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("id", "17 3 99"),
        ("userId", "17 3 99"),
        ("Time (s)", "0.0 0.5 1.0"),
        ("date", "20240101 20240102 20240105"),
        ("Date", "45292 45293 45294"),
        ("t", "1 1 2"),
        ("#", "1 2 3"),
        ("", "0 4 9"),
        ("Unnamed: 0", "0 1 2"),
        ("created_at", "1700000000000 1700000000450 1700000000900"),
        ("term", "2024Q1 2024Q2 2024Q3"),
        ("Monat", "Jan-24 Feb-24 Mar-24"),
        ("clock", "09:00 09:30 10:00"),
    ],
)
def test_a_label_is_left_out_and_named(load, name, values):
    table = load(f"{name},a,b\n" + "".join(f"{value},0.5,1\n" for value in values.split()))
    assert table.losses == [{"a": 0.5, "b": 1}] * 3
    assert f"labels, not actions: column {f'{chr(34)}{name}{chr(34)}' if name else 1}" in table.notes


def test_an_action_that_counts_upwards_is_kept_with_a_note(load):
    assert "--label a" in load("a,b\n1,0\n2,1\n3,0\n").notes


@pytest.mark.parametrize(
    ("text", "cause", "flags", "first"),
    [
        ("1,0.5\n2,0.1\n3,0.2\n", "column 1 counts upwards", {"labels": ("1",)}, [0.5]),
        ("1,0.5\n2,0.1\n3,0.2\n", "column 1 counts upwards", {"actions": ("1",)}, [1, 0.5]),
        ("0.1,oops\n0.2,0.3\n", 'row 1, column 2: "oops"', {"header": 0}, [0.2, 0.3]),
        ("eu,us\nms,s\n1,2\n", "rows 1 and 2 both", {"header": 1}, {"eu": 1, "us": 2}),
        ("0,1\n" + "0.5,0.2\n" * 10, "row 1 could be the names", {"header": 1}, {"0": 0.5, "1": 0.2}),
        ("a,,b\n1,0.5,2\n", "row 1 neither names", {"header": 1, "labels": ("2",)}, {"a": 1, "b": 2}),
        ("a,,b\n1,0.5,2\n", "row 1 neither names", {"header": 1}, {"a": 1, "column 2": 0.5, "b": 2}),
    ],
)
def test_a_real_ambiguity_is_refused_and_a_flag_settles_it(load, text, cause, flags, first):
    with pytest.raises(UsageError, match=cause):
        load(text)
    assert load(text, **flags).losses[0] == first


def test_a_stream_column_routes_rows(load):
    table = load("a,Stream,b\n1,web,2\n3,007,4\n5,,6\n", stream="other")
    assert (table.keys, table.losses) == (["web", "007"], [{"a": 1, "b": 2}, {"a": 3, "b": 4}])
    assert table.bad == ['row 4, column "Stream": "" names no stream: fill it in']


def test_an_outcome_makes_forecasts_and_a_row_without_one_only_asks(load):
    assert load("a,Y,b\n1,2,\n4,,6\n", outcome="y").values == [
        b'{"forecasts":{"a":1.0,"b":null},"outcome":2.0}',
        b'{"forecasts":{"a":4.0,"b":6.0}}',
    ]
    assert load("1,2,3\n", outcome="3").values == [b'{"forecasts":[1.0,2.0],"outcome":3.0}']


def test_a_column_called_outcome_needs_no_flag_and_a_misspelt_flag_is_pointed_out(load):
    assert load("a,outcome\n1,2\n").values == [b'{"forecasts":{"a":1.0},"outcome":2.0}']
    assert load("a,outcome\n1,2\n", actions=("outcome",)).losses == [{"a": 1, "outcome": 2}]
    with pytest.raises(UsageError, match='did you mean "outcome"'):
        load("a,outcome\n1,2\n", outcome="outcom")

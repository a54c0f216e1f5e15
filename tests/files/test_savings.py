"""However a table was saved, it gives the clean file's messages."""

import gzip
import re
from datetime import datetime
from itertools import combinations

import duckdb
import openpyxl
import pytest

from hedgerow.errors import UsageError

CLEAN = [
    ["eu", "us", "asia"],
    ["0.25", "1200.5", "1"],
    ["0.5", "", "0"],
    ["-1.5", "3", "0"],
    ["1e-05", "2", "1"],
]
LOSSES = [
    {"eu": 0.25, "us": 1200.5, "asia": 1},
    {"eu": 0.5, "us": None, "asia": 0},
    {"eu": -1.5, "us": 3, "asia": 0},
    {"eu": 0.00001, "us": 2, "asia": 1},
]


def each_cell(change):
    return lambda rows: [[change(cell) for cell in row] for row in rows]


def first_column(name, value):
    return lambda rows: [[value(at) if at else name, *row] for at, row in enumerate(rows)]


# In the order in which they combine.
CHANGES = {
    "dates": first_column("date", "2024-01-{:02}".format),
    "day first": first_column("Tag", "{:02}.01.2024".format),
    "timestamps": first_column("seen", "2024-01-01T10:00:{:02}Z".format),
    "epoch seconds": first_column("ts", lambda at: str(1_700_000_000 + 60 * at)),
    "row numbers": first_column("round", str),
    "text ids": first_column("request", "req-{}".format),
    "pandas index": first_column("", lambda at: str(at - 1)),
    "padded": each_cell("  {} ".format),
    "empty last column": lambda rows: [[*row, ""] for row in rows],
    "blank rows": lambda rows: [rows[0], [], *rows[1:3], [""] * len(rows[0]), ["  "], *rows[3:], []],
    "title": lambda rows: [["Latency by region"], *rows],
    "padded title": lambda rows: [["Latency"] + [""] * 2, [""] * 3, *rows],
    "export details": lambda rows: [["Exported", "2024-02-01"], ["Rows", "4"], [], *rows],
}
FORMATS = {
    "commas": lambda rows: "".join(",".join(row) + "\n" for row in rows),
    "tabs": lambda rows: "\n".join(map("\t".join, rows)),
    "old Mac": lambda rows: "\r".join(map(",".join, rows)),
    "quoted": lambda rows: "\n".join(",".join(map('"{}"'.format, row)) for row in rows),
    "European Excel": lambda rows: (
        "\ufeff" + re.sub(r"(?<![\d.])(\d+)\.(\d+)(?![\d.])", r"\1,\2", "\r\n".join(map(";".join, rows)))
    ),
}


@pytest.mark.parametrize("save", FORMATS.values(), ids=FORMATS)
def test_any_one_or_two_changes_give_the_clean_result(load, save):
    for names in [(), *combinations(CHANGES, 1), *combinations(CHANGES, 2)]:
        rows = CLEAN
        for name in names:
            rows = CHANGES[name](rows)
        table = load(save(rows))
        assert (table.losses, table.bad) == (LOSSES, []), names


@pytest.mark.parametrize("save", FORMATS.values(), ids=FORMATS)
@pytest.mark.parametrize("change", ["dates", "padded", "title", "blank rows", "empty last column"])
def test_without_a_header_actions_have_positions(load, save, change):
    rows = [row for row in CHANGES[change](CLEAN) if "us" not in map(str.strip, row)]
    table = load(save(rows))
    assert table.losses == [list(losses.values()) for losses in LOSSES]
    assert "no header" in table.notes


def test_of_a_clean_table_only_the_actions_are_noted(load):
    assert load(FORMATS["commas"](CLEAN)).notes == 'read as actions: column "eu", column "us", column "asia"'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("plain_rows", [0, 30_000])
def test_excels_encodings_give_the_same_names_however_far_down_the_first_accent_is(load, encoding, plain_rows):
    table = load(("stream;a;b\r\n" + "web;1;2\r\n" * plain_rows + "Zürich €;0,5;5 %\r\n").encode(encoding))
    assert (table.keys[-1], table.losses[-1], table.bad) == ("Zürich €", {"a": 0.5, "b": 0.05}, [])


def test_a_workbook_gives_the_clean_result_and_needs_a_sheet_only_if_it_has_several(load, tmp_path):
    book = openpyxl.Workbook()
    book.create_sheet("Empty")
    for row in [["Latency"], [], ["date", "stream", *CLEAN[0]]]:
        book.active.append(row)
    for number, losses in enumerate(LOSSES, 1):
        book.active.append([datetime(2024, 1, number), 7, *losses.values()])
    book.save(tmp_path / "t.xlsx")
    table = load(None, "t.xlsx")
    assert (table.losses, table.keys, table.lines) == (LOSSES, ["7"] * 4, [4, 5, 6, 7])
    book.create_sheet("Notes").append(["see above"])
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(UsageError, match='--sheet with one of "Sheet", "Notes"'):
        load(None, "t.xlsx")
    assert load(None, "t.xlsx", sheet="Sheet").losses == LOSSES


@pytest.mark.parametrize("name", ["t.csv.gz", "T.CSV", "t.txt", "t", "a [1]*.tsv"])
def test_gzip_and_tables_are_known_by_their_content(load, name):
    assert load(gzip.compress(FORMATS["tabs"](CLEAN).encode()), name).losses == LOSSES


def test_booleans_in_parquet_are_0_and_1(load, tmp_path):
    duckdb.sql(f"COPY (SELECT true AS a, false AS b) TO '{tmp_path}/t.parquet'")
    assert load(None, "t.parquet").losses == [{"a": 1, "b": 0}]


def test_parquet_gives_the_very_bytes_that_csv_does(load, tmp_path):
    table = load(FORMATS["commas"](CHANGES["dates"](CLEAN)) + "2024-02-01,0.30000000000000004,1e300,1\n")
    duckdb.sql(f"COPY (FROM '{tmp_path}/table.csv') TO '{tmp_path}/t.parquet'")
    (tmp_path / "t.parquet").rename(tmp_path / "[t].parquet")
    parquet = load(None, "[t].parquet")
    assert (parquet.values, parquet.lines, parquet.notes) == (table.values, table.lines, table.notes)
    assert parquet.losses[:4] == LOSSES


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it is empty"),
        (b"eu,us\n", "no numbers"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not text"),
        (b"PK\x03\x04\x14\x00\x06\x00\x08\x00\xff\xfe", "not a readable workbook"),
        (b'eu,us,note\n1,2,"x\n3,4,y\n', "row 2 .* check its quotes"),
        (b"PAR1 and no more", "not readable Parquet"),
        (gzip.compress(b"eu,us\n1,2\n")[:-9], "cannot read"),
        (b"eu,us,eu\n1,2,3\n", '2 columns are called "eu"'),
        (b"date,id\n2024-01-01,7\n", "0 columns hold actions"),
        (None, "No such file"),
    ],
)
def test_an_unreadable_file_is_refused_with_its_name_and_the_cause(load, content, cause):
    with pytest.raises(UsageError, match=cause) as refusal:
        load(content)
    assert "table.csv" in str(refusal.value)

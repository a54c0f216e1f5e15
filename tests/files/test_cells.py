import pytest


@pytest.mark.parametrize("row", [0, 1, 700])
@pytest.mark.parametrize("cell", ["oops", "12 ms", "#DIV/0!", "inf", "1e999", "true", "2024-01-01", "1,2,3", "1]"])
def test_one_bad_cell_costs_one_row_and_is_located(load, row, cell):
    cells = ["0.5"] * 701
    cells[row] = f'"{cell}"'
    table = load("eu,us\n" + "".join(f"1,{cell}\n" for cell in cells))
    assert table.losses == [{"eu": 1, "us": 0.5}] * 700
    [detail] = table.bad
    assert detail.startswith(f'row {row + 2}, column "us": "{cell}" is ')


def test_a_bad_cell_does_not_make_a_label_of_an_action_that_is_otherwise_absent(load):
    table = load("a,b\n1,\n5,oops\n3,\n")
    assert table.losses == [{"a": 1, "b": None}, {"a": 3, "b": None}]
    assert len(table.bad) == 1


def test_numbers_with_units_are_not_mistaken_for_labels(load):
    table = load("a,b\n1,5 ms\n7,6s\n3,$7\n")
    assert (table.losses, len(table.bad)) == ([], 3)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ('a,b\n"1,234",0.5\n', [1234, 0.5]),
        ('a,b\n"1,234.5",.5\n', [1234.5, 0.5]),
        ('a,b\n"1,234","0,5"\n', [1.234, 0.5]),
        ("a;b\n1.234;0,5\n", [1234, 0.5]),
        ("a;b\n1.234;0.5\n", [1.234, 0.5]),
        ("a;b\n1,234;2\n", [1.234, 2]),
        ("a;b\n1.234,5;1\u00a0234,5\n", [1234.5, 1234.5]),
        ("a,b\n−1,+２\n", [-1, 2]),
        ("a,b\n007,1.\n", [7, 1]),
        ("a,b\n0.30000000000000004,5e-324\n", [0.1 + 0.2, 5e-324]),
    ],
)
def test_numbers_are_read_by_the_files_decimal_mark(load, text, values):
    assert load(text).losses == [dict(zip("ab", values, strict=True))]


@pytest.mark.parametrize("text", ['a,b\n"1,234",2\n', "a;b\n1.234;2\n"])
def test_a_number_that_could_be_read_both_ways_needs_the_mark(load, text):
    assert "--decimal" in load(text).bad[0]
    assert {load(text, decimal=mark).losses[0]["a"] for mark in ".,"} == {1.234, 1234}


def test_the_usual_words_for_missing_mean_absent_and_are_noted_once(load):
    table = load("a,b\nNA,1\nnan,2\n0.5,#N/A\n")
    assert table.losses == [{"a": None, "b": 1}, {"a": None, "b": 2}, {"a": 0.5, "b": None}]
    assert table.notes.partition("\n")[2] == 'row 2, column "a": "NA" and cells like it are read as empty'


def test_ragged_rows_and_totals_are_not_rounds(load):
    table = load("date,a,b\n2024-01-01,1,2\n2024-01-02,0,5,2\n2024-01-03,1\n2024-01-04,3,4,\nTotal,4,6\n")
    assert table.losses == [{"a": 1, "b": 2}, {"a": 3, "b": 4}]
    assert [detail[:5] for detail in table.bad] == ["row 3", "row 4", "row 6"]


def test_rows_are_numbered_as_an_editor_shows_them(load):
    assert load('Title\n\nnote,a\n"two\nlines",1\n\nmore,5\n').lines == [4, 7]

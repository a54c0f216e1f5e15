import re

import pytest

from hedgerow.cli.compare.contest import CURVE_POINTS, Curve

FLIPPING = {"t.csv": "a,b\n0.5,0\n" + "0,1\n1,0\n" * 10}


def table(result):
    """Each row's figures by its name, in the order printed."""
    rows = re.findall(r"^ *\d* +(\S.*?)((?: +[-\d][-\d.,e+]*){4,5})$", result.stdout, re.MULTILINE)
    return {name: [None if x == "-" else float(x.replace(",", "")) for x in row.split()] for name, row in rows}


def test_learners_are_ranked_beside_the_baselines(hedgerow):
    result = hedgerow("compare", "t.csv", "--learner", "ftl", "--learner", "hedge", files=FLIPPING)
    rows = table(result)
    assert list(rows) == ["best fixed action", "uniform mix", "hedge", "ftl"]
    assert rows["best fixed action"] == [10, 0, None, 0]
    assert rows["uniform mix"] == [10.25, 0.25, None, 0]
    assert rows["ftl"] == [20.25, 10.25, 20.25, 20.5]
    assert (result.exit_code, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("flags", "learners"), [((), {"auto", "ftl", "ftrl", "hedge", "omd"}), (("--bandit",), {"exp3", "tsallis-inf"})]
)
def test_by_default_all_learners_that_take_the_feedback_compete(hedgerow, flags, learners):
    result = hedgerow("compare", "t.csv", *flags, files=FLIPPING)
    assert table(result).keys() >= learners
    assert result.exit_code == 0


def test_streams_are_summed_unless_one_is_chosen(hedgerow):
    files = {"t.csv": "stream,a,b\nx,0,2\ny,30,10\n"}
    assert table(hedgerow("compare", "t.csv", "--learner", "ftl", files=files))["ftl"][:2] == [21, 11]
    assert table(hedgerow("compare", "t.csv", "--learner", "ftl", "--stream", "y"))["ftl"][:2] == [20, 10]


def test_the_baseline_is_scored_by_the_learners_forecast_loss(hedgerow):
    flags = ("--outcome", "y", "--learner", "hedge:loss=absolute")
    rows = table(hedgerow("compare", "-", *flags, stdin="a,b,y\n10,14,9\n"))
    assert (rows["uniform mix"], rows["best fixed action"][0]) == ([3, 2, None, 0, 3], 1)


def test_a_learner_that_rejects_rounds_is_not_ranked_on_the_rest(hedgerow):
    result = hedgerow("compare", "t.csv", "--learner", "ftl", "--learner", "ftl:loss_range=0/0.5", files=FLIPPING)
    assert table(result).keys() == {"ftl", "uniform mix", "best fixed action"}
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
    assert result.stderr == "Drew p.svg\n"


def test_a_long_history_is_thinned_evenly_whatever_its_blocks():
    curve = Curve()
    for start in range(0, 10_010, 770):
        curve.extend([b"%d" % number for number in range(start, start + 770)])
    assert curve.points == [b"%d" % number for number in range(0, 10_010, 9)]
    assert len(curve.points) <= CURVE_POINTS
    assert curve.last == b"10009"

"""The quality benchmark's arithmetic, on a folder small enough to score by hand."""

import gzip
import math

import numpy as np
from pytest import approx

from tests.benchmarks.quality import on_bandit_feedback, on_forecasts, on_losses, over_the_mean, read_late, read_peers
from tests.benchmarks.quality_peers import boa, combine, ml_prod

PEERS = """data,mode,peer,figure
tiny,losses,uniform,5
tiny,losses,weak,3
tiny,losses,strong,1
tiny,forecasts,uniform,1
tiny,forecasts,only,4
tiny,bandit,uniform,2
"""


def test_one_round_is_scored_against_the_best_peer(tmp_path):
    # Every learner starts uniform: on losses 0 and 4 its regret is 2, and forecasts 1 and 5 miss 1 by 2.
    (tmp_path / "tiny.losses.csv").write_text("a,b\n0,4\n")
    (tmp_path / "tiny.forecasts.csv").write_text("a,b,c,outcome\n1,5,,1\n")
    (tmp_path / "peers.csv").write_text(PEERS)
    peers = read_peers(tmp_path)

    losses, excess = on_losses(tmp_path, peers["losses"])
    assert losses.rows[0][:4] == ["`tiny`", 2, "1 (strong)", "0.250"]
    assert [row[1] for row in excess.rows] == ["0.000", "0.250", "0.250", "0.500", "1.000"]
    (forecasts,) = on_forecasts(tmp_path, peers["forecasts"])
    assert forecasts.rows[0] == ["`tiny`", "2", "4 (only)", "0.500", "2"]
    (bandit,) = on_bandit_feedback(tmp_path, peers["bandit"], seeds=2)
    assert bandit.rows == [["`tiny`", "2 ± 0", "2 ± 0", 2]]


def test_a_late_forecast_uses_only_the_outcomes_known_when_it_was_issued(tmp_path):
    # `a` is always right. Days 2 and 3 are forecast before any outcome, so `ftl` misses them as the mean does.
    rows = ["issued,time,a,b,outcome", "day1,day2,0,2,0", "day1,day3,0,2,0", "day2,day4,0,2,0"]
    (tmp_path / "tiny.csv.gz").write_bytes(gzip.compress("\n".join(rows).encode()))
    assert over_the_mean(read_late(tmp_path / "tiny.csv.gz"), "ftl") == approx(math.sqrt(2 / 3))


def test_the_peers_first_steps_are_as_worked_by_hand():
    # Errors of 0 and 2 give regrets of ±2 and rates of 1/4. The odds are then e for BOA, and 1.5/0.5 for ML-Prod.
    errors = np.array([[0.0, 2.0]] * 2)
    assert combine(boa, errors) == approx([1, 2 / (1 + math.e)])
    assert combine(ml_prod, errors) == approx([1, 2 / (1 + 3)])

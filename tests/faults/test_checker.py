import json

import pytest

from tests.faults.checker import violations


def lines(*values):
    return [json.dumps(value).encode() for value in values]


INPUTS = lines({"id": 0}, {"id": 1}, {"id": 2})
FIRST, SECOND, INEXACT, UNASKED = lines(
    {"stream": "s", "id": 0, "round": 2, "loss": 1, "regret": 0.1},
    {"stream": "s", "id": 2, "round": 3, "loss": 1, "regret": 0.3},
    {"stream": "s", "id": 2, "round": 3, "loss": 1, "regret": 0.1 + 0.2},
    {"id": 3},
)
(REJECTION,) = lines({"id": 1})


@pytest.mark.parametrize(
    ("decisions", "rejections", "kinds"),
    [
        ([FIRST, SECOND], [REJECTION], set()),
        ([FIRST, SECOND], [], {"unanswered"}),
        ([FIRST, SECOND], [REJECTION, REJECTION], {"answered twice"}),
        ([FIRST, SECOND], [REJECTION, UNASKED], {"unasked"}),
        ([FIRST, INEXACT], [REJECTION], {"differs from replay"}),
        ([SECOND, FIRST], [REJECTION], {"rounds out of step", "differs from replay"}),
        ([], [REJECTION], {"unanswered", "differs from replay"}),
    ],
)
def test_each_kind_of_damage_is_named(decisions, rejections, kinds):
    assert violations(INPUTS, decisions, rejections, replayed=[FIRST, SECOND]).keys() == kinds


def test_an_input_stored_twice_is_owed_two_answers():
    twice = [*INPUTS, INPUTS[1]]
    assert violations(twice, [FIRST, SECOND], [REJECTION] * 2, [FIRST, SECOND]) == {}
    assert violations(twice, [FIRST, SECOND], [REJECTION], [FIRST, SECOND]).keys() == {"unanswered"}

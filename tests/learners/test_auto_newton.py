"""The sketch and the descent, against dense linear algebra."""

import numpy as np
from pytest import approx

from hedgerow_learners.auto_newton import RANK, absorb, descend


def sketched(rows):
    sketch, ridge = np.zeros((RANK, rows.shape[1])), np.zeros(rows.shape[1])
    for row in rows:
        absorb(sketch, ridge, row.copy())
    return sketch, ridge


def test_the_sketch_is_close_for_few_forecasters_and_keeps_the_diagonal_for_many():
    for n, whole in ((4, True), (30, False)):
        rows = np.random.default_rng(n).normal(size=(200, n)) @ np.tri(n)
        sketch, ridge = sketched(rows)
        held, exact = sketch.T @ sketch + np.diag(ridge), rows.T @ rows
        assert held.diagonal() == approx(exact.diagonal())
        assert (held == approx(exact, rel=1e-2)) == whole


def test_descent_finds_the_inverse_variance_weights_and_drops_a_costly_action():
    variances, x = np.array([1.0, 2.0, 4.0, 1.0]), np.full(4, 0.25)
    for _ in range(50):
        descend(np.array([0, 0, 0, 10.0]), np.zeros((RANK, 4)), variances, x)
    assert x == approx([4 / 7, 2 / 7, 1 / 7, 0], abs=1e-6)

import numpy as np
import pytest

from mirtbayes.classical.solution import Draws, Unrotated, rotated_solution

SLOPES = np.array([[3.0, 4.0], [0.0, 2.0], [1.0, 0.0]])
INTERCEPTS = np.array([[1.0, -2.0], [0.5, np.nan], [2.0, 1.0]])


@pytest.mark.parametrize(
    ("cumulative", "mdiff"),
    [(False, [[-0.2, 0.4], [-0.25, np.nan], [-2, -1]]), (True, [[-0.2, 0.6], [-0.25, np.nan], [-2, 1]])],
)
def test_each_step_has_its_own_difficulty(cumulative, mdiff):
    solution = rotated_solution(list("abc"), Unrotated(SLOPES, INTERCEPTS), None, "varimax", cumulative=cumulative)
    length = np.array([[5], [2], [1]])
    np.testing.assert_allclose(solution.mdiff, mdiff)
    np.testing.assert_allclose(solution.thresholds, mdiff * length / np.hypot(1.702, length))
    np.testing.assert_allclose(solution.intercepts.sel(step=2), INTERCEPTS[:, 1])
    np.testing.assert_allclose(solution.to_frame()[["mdiff_1", "mdiff_2", "mdisc"]], np.hstack([mdiff, length]))


def test_intervals_follow_the_steps():
    shifts = np.linspace(-1, 1, 202).reshape(2, 101, 1, 1)
    draws = Draws(Unrotated(np.broadcast_to(SLOPES, (2, 101, 3, 2)), INTERCEPTS + shifts))
    interval = rotated_solution(list("abc"), Unrotated(SLOPES, INTERCEPTS), draws, "promax").interval(0.5)
    assert interval["intercepts"].dims == ("quantile", "item", "step")
    np.testing.assert_allclose(interval["intercepts"], [INTERCEPTS - 0.5, INTERCEPTS + 0.5], atol=1e-12)

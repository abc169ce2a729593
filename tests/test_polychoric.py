"""Limited-information methods on ordered items."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ordered_data import as_responses, cut_normal, ratings
from scipy import optimize, special, stats
from support import peer_values, shared

import mirtbayes as mb
from mirtbayes.classical import asymptotics, parallel, polychoric


def real_ratings(name, n_items=None, complete=False):
    table = pd.read_csv(shared(f"data/{name}.csv")).iloc[:, :n_items]
    return as_responses((table.dropna() if complete else table.fillna(0)).to_numpy() - 1)


def correlations(responses, guessing=0.0):
    return polychoric.estimate(responses, np.full(responses.n_items, guessing))


def from_table(counts):
    """A pair of items with this cross-table."""
    counts = np.array(counts, float)
    return as_responses(np.argwhere(counts > 0), counts.shape, weights=counts[counts > 0])


def loss_of(responses, guessing=0.0):
    """Minus a pair's log-likelihood by its correlation, integrating each cell. The first item can be guessed."""
    table = responses.cell_pairs[: responses.cells.offsets[1], responses.cells.offsets[1] :]
    first, second = (
        np.cumsum([0, *(responses.weights[column == category].sum() for category in range(column.max() + 1))])
        for column in responses.values.T
    )
    rows = np.clip(special.ndtri(np.minimum(first / first[-1] / (1 - guessing), 1)), -8, 8)
    columns = special.ndtri(second / second[-1])
    nodes, weights = np.polynomial.legendre.leggauss(200)
    half_widths = np.diff(rows)[:, None] / 2
    x = rows[:-1, None] + half_widths * (1 + nodes)

    def loss(rho):
        given_x = np.diff(special.ndtr((columns - rho * x[..., None]) / np.sqrt(1 - rho**2)))
        cells = np.einsum("an,anb->ab", stats.norm.pdf(x) * weights * half_widths, given_x)
        cells[:2] += [[-guessing], [guessing]] * cells[0]
        return -special.xlogy(table, cells + 1e-300).sum()

    return loss


def brute_force(responses, guessing=0.0):
    return optimize.minimize_scalar(loss_of(responses, guessing), bounds=(-0.999, 0.999), options={"xatol": 1e-8}).x


def test_polychorics_match_psych_and_lavaan():
    np.testing.assert_allclose(mb.polychoric(real_ratings("science")), peer_values("science_polychoric"), atol=1e-4)
    found = np.linalg.eigvalsh(mb.polychoric(real_ratings("bfi", 25)))[::-1]
    # eigen(lavCor(bfi[, 1:25], ordered = names(bfi)[1:25], missing = "pairwise"))$values
    np.testing.assert_allclose(found[:4], [5.627782, 2.950188, 2.269162, 1.940729], atol=1e-6)
    # These are psych's with global = FALSE, which takes thresholds from each pair's table. Answers are missing here.
    np.testing.assert_allclose(found, peer_values("bfi_polychoric_eigenvalues"), atol=1.5e-3)


@given(
    st.integers(0, 10_000), st.sampled_from([-0.99, -0.6, 0.0, 0.3, 0.9, 0.99]), st.integers(2, 7), st.integers(3, 7)
)
def test_a_polychoric_maximises_the_weighted_likelihood(seed, rho, n_first, n_second):
    rng = np.random.default_rng(seed)
    thresholds = [np.linspace(-2, 2, n + 1)[1:-1] + rng.uniform(-0.3, 0.3) for n in (n_first, n_second)]
    values = cut_normal(np.sqrt(abs(rho)) * np.array([1, np.sign(rho)]), thresholds, 2000, seed, missing=0.15)
    responses = as_responses(values, weights=rng.uniform(0.5, 2, 2000))
    found = correlations(responses)
    estimate, best, loss = found.matrix[0, 1], brute_force(responses), loss_of(responses)
    if found.at_bound[0, 1]:
        # Half a person expected in empty cells costs about half a unit of log-likelihood.
        assert 0 < estimate / best < 1 and loss(estimate) - loss(best) < 1
    else:
        assert estimate == pytest.approx(best, abs=1e-6)


def test_guessing_is_corrected_in_a_right_or_wrong_item_paired_with_an_ordered_one():
    responses = as_responses(cut_normal([0.8, 0.75], [[0.3], [-1, 0, 0.8]], 20_000, guessing=[0.25, 0]))
    found = mb.polychoric(responses, guessing=0.25).iloc[0, 1]
    assert found == pytest.approx(brute_force(responses, 0.25), abs=1e-6)
    assert found == pytest.approx(0.6, abs=0.025)
    assert mb.polychoric(responses).iloc[0, 1] < 0.5


@pytest.mark.parametrize(
    "counts",
    [
        [[40, 9, 0, 0], [6, 50, 8, 0], [0, 7, 45, 1]],  # empty corners, and a category of one person
        [[30, 5, 1], [4, 40, 3], [0, 6, 30]],  # one person against a strong trend
        [[30, 0, 30], [0, 40, 0], [25, 0, 35]],  # far from normal
        [[1, 0, 2], [300, 500, 200]],
    ],
)
def test_sparse_tables(counts):
    responses = from_table(counts)
    assert correlations(responses).matrix[0, 1] == pytest.approx(brute_force(responses), abs=1e-5)


def test_a_table_without_a_discordant_pair_stops_short_of_one_and_is_named():
    counts = np.array([[20, 10, 0, 0], [0, 15, 15, 0], [0, 0, 10, 20]])
    with pytest.warns(UserWarning, match="empty cell.*item1 with item2"):
        small, large, mirrored = (
            mb.polychoric(from_table(table)).iloc[0, 1] for table in (counts, 10 * counts, counts[::-1])
        )
    assert 0.9 < small < large < 0.999
    assert mirrored == pytest.approx(-small)


def test_unused_categories_constant_items_and_unseen_pairs():
    values = ratings([3, 4, 5, 3], 40, loading=0.97)
    values[:20, 0] = values[20:, 3] = -1
    spread = np.column_stack([np.where(values < 0, -1, 2 * values + 1), np.full(40, 2)])
    with pytest.warns(UserWarning, match="no variance.*item5.*never seen together: item1 with item4"):
        found = mb.polychoric(as_responses(spread, 11))
    expected = correlations(as_responses(values))
    assert expected.at_bound.any() and found.iloc[4, :4].isna().all()
    np.testing.assert_allclose(found.iloc[:4, :4], expected.matrix, atol=1e-6)


def test_methods_for_two_categories_refuse_more():
    responses = as_responses(ratings([2, 2, 3, 2]))
    with pytest.raises(mb.DataError, match="have more: item3. Use polychoric"):
        mb.tetrachoric(responses)
    with pytest.raises(mb.DataError, match="NOHARM is defined only for right-or-wrong items"):
        mb.factor_analysis(responses, 1, "noharm")


# lavaan 0.7: fitMeasures(efa(data, nfactors = k, ordered = TRUE, estimator = e, output = "lavaan")),
# for bfi on na.omit(bfi[, 1:10]). WLSMV's figure is chisq.scaled.
@pytest.mark.parametrize(
    ("name", "n_dims", "wls", "wlsmv"),
    [("science", 1, 17.1442, 22.9396), ("bfi", 1, 1507.544, 3349.690), ("bfi", 2, 543.344, 588.038)],
)
def test_wls_and_wlsmv_match_lavaan(name, n_dims, wls, wlsmv):
    data = real_ratings(name, 10, complete=True)
    found = [mb.factor_analysis(data, n_dims, method).statistics["chisq"] for method in ("wls", "wlsmv")]
    assert found == pytest.approx([wls, wlsmv], abs=0.01)


def test_the_asymptotic_covariance_of_a_mixed_test_matches_repeated_samples():
    thresholds = [[0.2], [-0.8, 0.4], [-1, 0, 0.5, 1.3]]
    samples = [
        correlations(as_responses(cut_normal([0.8, 0.6, 0.75], thresholds, 2000, seed, 0.2, [0.2, 0, 0])), 0.2)
        for seed in range(1000)
    ]
    observed = 2000 * np.cov([sample.matrix[np.triu_indices(3, 1)] for sample in samples], rowvar=False)
    expected = np.mean([asymptotics.covariance(sample) for sample in samples[:20]], axis=0)
    scale = np.sqrt(np.outer(np.diag(expected), np.diag(expected)))
    np.testing.assert_allclose(observed / scale, expected / scale, atol=0.13)  # three standard errors


@pytest.mark.parametrize("method", ["minres", "wls", "wlsmv"])
def test_a_mixed_test_is_recovered(method):
    loadings, thresholds = np.linspace(0.5, 0.8, 5), [[0.3], [-0.5], [-1, 0.5], [-1, 0, 1], [0, 1.2]]
    values = cut_normal(loadings, thresholds, 20_000, missing=0.1, guessing=[0.2, 0.2, 0, 0, 0])
    found = mb.factor_analysis(as_responses(values), 1, method, guessing=0.2)
    padded = [cuts + [np.nan] * (3 - len(cuts)) for cuts in thresholds]
    np.testing.assert_allclose(found.loadings[1], loadings, atol=0.03)
    np.testing.assert_allclose(found.thresholds, padded, atol=0.04)
    np.testing.assert_allclose(found.rotate().thresholds, found.thresholds)


@pytest.mark.parametrize("sequential", [False, True])
def test_parallel_analysis_of_ratings(sequential):
    responses = as_responses(ratings([2, 3, 5, 7] * 3, 800, n_dims=3, missing=0.1))
    assert mb.parallel_analysis(responses, 0, sequential, n_samples=30).n_dims == 3


@pytest.mark.parametrize("n_dims", [0, 1])
def test_parallel_samples_have_the_margins_of_the_data(n_dims):
    responses = as_responses(cut_normal([0.7] * 3, [[0.4], [-1, 0.5], [-1, 0, 1]], 5000, guessing=[0.25, 0, 0]))
    loadings = np.full((3, n_dims), 0.7)
    answers = parallel._simulate(correlations(responses, 0.25), loadings, 50_000, np.random.default_rng(0))
    simulated = as_responses(answers)
    np.testing.assert_allclose(simulated.passing_shares, responses.passing_shares, atol=0.01)
    np.testing.assert_allclose(correlations(simulated, 0.25).matrix[0, 1:], 0.49 * n_dims, atol=0.03)

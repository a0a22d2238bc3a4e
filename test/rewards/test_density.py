import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import gaussian_kde, norm

from dmpl_ros import DmplError, KernelDensity
from dmpl_ros.rewards.centres import choose_centres
from dmpl_ros.rewards.reward import KernelReward


def exact(samples, bandwidth, weights, queries):
    terms = norm.logpdf(queries[:, None], samples, bandwidth).sum(axis=2)
    return logsumexp(terms, b=weights / weights.sum(), axis=1)


@given(
    seed=st.integers(0, 2**32 - 1),
    count=st.sampled_from([1, 2, 15, 17, 129, 1100, 20_000]),
    dimensions=st.integers(1, 12),
    narrowness=st.sampled_from([0.03, 1.0, 30.0, 3000.0]),
    distance=st.sampled_from([0.0, 1.0, 10.0, 30.0, 1000.0]),
    offset=st.sampled_from([0.0, 5.4e6]),
)
def test_it_matches_scipy_in_float64_near_and_far(seed, count, dimensions, narrowness, distance, offset):
    rng = np.random.default_rng(seed)
    samples = offset + 0.1 * rng.normal(size=(count, dimensions)).cumsum(axis=0)
    bandwidth, weights = rng.uniform(0.5, 2, dimensions) / narrowness, np.exp(rng.normal(0, 3, count))
    queries = samples[rng.integers(count, size=35)] + distance * bandwidth * rng.normal(size=(35, dimensions))
    found = KernelDensity(samples, bandwidth, weights).log_density(queries)
    np.testing.assert_allclose(
        found, exact(samples - offset, bandwidth, weights, queries - offset), atol=1e-3, rtol=1e-8
    )


def test_it_is_normalised_like_gaussian_kde():
    samples, queries = np.random.default_rng(0).normal(size=300), np.linspace(-9, 9, 50)
    reference = gaussian_kde(samples)
    found = KernelDensity(samples[:, None], np.sqrt(reference.covariance[0])).log_density(queries[:, None])
    np.testing.assert_allclose(found, reference.logpdf(queries), atol=1e-3)


def test_a_great_many_small_terms_are_not_lost():
    directions = np.random.default_rng(0).normal(size=(60_000, 3))
    samples = np.vstack([np.zeros(3), 5.2 * directions / np.linalg.norm(directions, axis=1, keepdims=True)])
    expected = exact(samples, 1.0, np.ones(len(samples)), np.zeros((1, 3)))
    np.testing.assert_allclose(KernelDensity(samples, 1.0).log_density(np.zeros((1, 3))), expected, atol=1e-3)


def test_the_proximal_reward_has_unit_norm_and_marginals_integrate_out():
    rng = np.random.default_rng(1)
    density = KernelDensity(rng.normal(size=(40, 2)), (0.3, 0.5), rng.random(40))
    axis = np.linspace(-8, 8, 321)
    grid = np.stack(np.meshgrid(axis, axis, indexing="ij"), axis=-1).reshape(-1, 2)
    assert (density.reward(grid) ** 2).sum() * 0.05**2 == pytest.approx(1, abs=1e-3)
    summed = logsumexp(density.log_density(grid).reshape(321, 321), axis=1) + np.log(0.05)
    np.testing.assert_allclose(density.marginal([0]).log_density(axis[:, None]), summed, atol=2e-3)


def test_no_queries_give_no_results_and_absurd_ones_no_nan():
    density = KernelDensity(np.eye(3), 1.0)
    assert density.log_density(np.empty((0, 3))).shape == (0,)
    assert (density.log_density([[1e30, 0, 0], [1e300, 0, 0]]) < -1e59).all()


@pytest.mark.parametrize(
    ("samples", "bandwidth", "weights", "queries", "cause"),
    [
        ([[np.nan]], 1, None, [[0]], "samples"),
        ([], 1, None, [[0]], "samples"),
        ([[0, 0]], [1], None, [[0, 0]], "bandwidth"),
        ([[0]], 0, None, [[0]], "bandwidth"),
        ([[0]], 1, [0], [[0]], "weights"),
        ([[0]], 1, None, [[np.inf]], "queries"),
        ([[0]], 1, None, [[0, 0]], "queries"),
    ],
)
def test_bad_input_is_named(samples, bandwidth, weights, queries, cause):
    with pytest.raises(DmplError, match=cause):
        KernelDensity(samples, bandwidth, weights).log_density(queries)


@given(
    seed=st.integers(0, 2**32 - 1), count=st.sampled_from([5, 500, 5000]), queries=st.sampled_from([1, 37])
)
def test_the_rollout_score_follows_the_exact_one_near_the_data(seed, count, queries):
    rng = np.random.default_rng(seed)
    centres = np.column_stack([0.3 * rng.normal(size=(count, 3)).cumsum(axis=0), rng.normal(0, 0.5, count)])
    weights, bandwidth = rng.uniform(0.2, 1, count), np.ones(4)
    rows = centres[rng.integers(count)] + rng.normal(0, 0.7, (queries, 4))
    expected = exact(centres, 1.0, weights, rows) - 0.5 * exact(centres[:, :3], 1.0, weights, rows[:, :3])
    found = KernelReward(centres, weights, bandwidth, 3).score(rows.T, 0.5)
    np.testing.assert_allclose(found - 2.5 * np.log(2 * np.pi) / 2, expected, atol=0.15)


def test_the_rollout_score_has_no_floor():
    reward = KernelReward(np.random.default_rng(0).normal(size=(100, 3)), np.ones(100), np.ones(3), 2)
    columns = np.geomspace(5, 5000, 40) * np.array([[1.0], [0.0], [0.0]])
    assert (np.diff(reward.score(columns, 0.5)) < 0).all()


def test_negative_coefficients_subtract():
    centres, coefficients, rows = (
        np.array([[0.0], [1.0]]),
        np.array([2.0, -0.5]),
        np.linspace(-2, 1, 20)[:, None],
    )
    found = KernelReward(centres, coefficients, np.ones(1), 1).log_reward(rows)
    assert np.ptp(found - np.log(norm.pdf(rows, centres.T) @ coefficients)) < 2e-3


@given(seed=st.integers(0, 2**32 - 1), count=st.integers(1, 300))
def test_centres_keep_the_total_weight_and_the_mean(seed, count):
    rng = np.random.default_rng(seed)
    samples, weights = rng.normal(size=(200, 3)).round(1), rng.uniform(0.1, 1, 200)
    centres = choose_centres(samples, weights, np.ones(3), count)
    assert len(centres.means) == min(count, len(np.unique(samples + 0.0, axis=0)))
    assert centres.weights.sum() == pytest.approx(weights.sum())
    np.testing.assert_allclose(centres.weights @ centres.means, weights @ samples, atol=1e-9)


def test_a_rare_manoeuvre_gets_a_centre():
    samples = np.vstack([np.random.default_rng(0).normal(0, 0.1, (2000, 2)), [[9.0, 9.0]]])
    assert 2000 in choose_centres(samples, np.ones(2001), np.ones(2), 8).exemplars


def test_many_queries_of_a_large_density_come_back_in_their_own_order():
    rng = np.random.default_rng(0)
    samples, queries = rng.normal(size=(100_000, 2)), 3 * rng.normal(size=(1500, 2))
    density = KernelDensity(samples, 0.1)
    expected = exact(samples, 0.1, np.ones(len(samples)), queries[::100])
    np.testing.assert_allclose(density.log_density(queries)[::100], expected, atol=1e-3)
    queries[700, 1] = np.nan
    with pytest.raises(DmplError, match="finite"):
        density.log_density(queries)

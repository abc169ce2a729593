"""Marginal log-likelihoods by other means than the package's: plain float64 NumPy, sharing no code with it."""

from itertools import product

import numpy as np
from scipy import special, stats


def logistic(slopes, intercepts, guessing=0):
    slopes, intercepts, guessing = (np.asarray(part, float) for part in (slopes, intercepts, guessing))
    return lambda theta: guessing + (1 - guessing) * special.expit(theta @ slopes.T + intercepts)


def graded(slopes, intercepts, guessing=0, link=special.expit):
    """[node, item, category], from intercepts [item, step] padded with NaN."""
    slopes, intercepts = np.asarray(slopes, float), np.nan_to_num(np.asarray(intercepts, float), nan=-np.inf)

    def probability(theta):
        above = link((theta @ slopes.T)[:, :, None] + intercepts)
        above[:, :, 0] = guessing + (1 - np.asarray(guessing)) * above[:, :, 0]
        return -np.diff(above, prepend=1, append=0)

    return probability


def partial_credit(slopes, intercepts):
    """As `graded`."""
    slopes, intercepts = np.asarray(slopes, float), np.nan_to_num(np.asarray(intercepts, float), nan=-np.inf)
    intercepts = np.pad(intercepts, ((0, 0), (1, 0)))
    return lambda theta: special.softmax(
        (theta @ slopes.T)[:, :, None] * np.arange(intercepts.shape[1]) + intercepts, 2
    )


def _log_probabilities(probabilities):
    """[node, item, category], also from chances of a right answer [node, item]."""
    if probabilities.ndim == 2:
        probabilities = np.stack([1 - probabilities, probabilities], axis=2)
    return np.log(np.maximum(probabilities, 1e-300))


def _loglik(answers, probabilities):
    """[person, node]. `answers` are categories from 0, or NaN."""
    logs = _log_probabilities(probabilities)
    flags = answers[:, :, None] == np.arange(logs.shape[2])
    return flags.reshape(len(answers), -1).astype(float) @ logs.reshape(len(logs), -1).T


def by_product_rule(answers, probability, n_dims, n_nodes=61):
    """Each person's value, by Gauss-Hermite nodes on every axis."""
    return _on_grid(answers, probability, n_dims, *special.roots_hermitenorm(n_nodes))


def by_trapezoids(answers, probability, n_dims, n_nodes=71, reach=5.5):
    """The same on closely and equally spaced nodes, which suit steep items better."""
    nodes = np.linspace(-reach, reach, n_nodes)
    return _on_grid(answers, probability, n_dims, nodes, stats.norm.pdf(nodes))


def _on_grid(answers, probability, n_dims, nodes, weights):
    answers = np.asarray(answers, float)
    theta = np.array(list(product(nodes, repeat=n_dims)))
    prior = np.log(np.array(list(product(weights / weights.sum(), repeat=n_dims)))).sum(axis=1)
    total = np.full(len(answers), -np.inf)
    for part in np.array_split(np.arange(len(theta)), 1 + len(theta) // 4000):
        joint = _loglik(answers, probability(theta[part])) + prior[part]
        total = np.logaddexp(total, special.logsumexp(joint, axis=1))
    return total


def by_importance_sampling(answers, probability, n_dims, n_points=4096, seed=0):
    """Each person's value, from a mixture of the prior and a t fitted to the posterior in rounds."""
    rng = np.random.default_rng(seed)
    uniform = stats.qmc.Sobol(n_dims + 1, rng=rng).random(n_points)
    freedom, values = 8, []
    for row in np.asarray(answers, float):
        mean, root = np.zeros(n_dims), np.eye(n_dims)
        for size in (512, 512, 512, 1024, n_points):
            u = np.clip((uniform[:size] + rng.random(n_dims + 1)) % 1, 1e-12, 1 - 1e-12)
            normal = special.ndtri(u[:, 1:])
            theta = mean + normal @ root.T * np.sqrt(freedom / rng.chisquare(freedom, (size, 1)))
            theta[: size // 16] = normal[: size // 16]
            prior = stats.norm.logpdf(theta).sum(axis=1)
            fitted = stats.multivariate_t.logpdf(theta, mean, root @ root.T, freedom)
            log_weights = _loglik(row[None], probability(theta))[0]
            log_weights += prior - np.logaddexp(fitted + np.log(15 / 16), prior + np.log(1 / 16))
            # Early rounds temper the weights, so that one point can't capture the proposal.
            for power in 0.5 ** np.arange(8):
                weights = special.softmax(power * log_weights)
                if weights @ weights < 1 / (6 * n_dims):
                    break
            mean = weights @ theta
            root = np.linalg.cholesky(((theta - mean).T * weights) @ (theta - mean))
        values.append(special.logsumexp(log_weights) - np.log(n_points))
    return np.array(values)


def simple_structure(answers, slopes, intercepts, guessing, correlation, model=logistic):
    """Exact in any number of dimensions when each item has one factor and all factors correlate alike.

    Given a common factor the abilities are independent, so the integral is two nested one-dimensional ones.
    """
    answers, nodes = np.asarray(answers, float), np.linspace(-7, 7, 141)
    common = stats.norm.pdf(nodes) * 0.1
    given_common = stats.norm.pdf(nodes[:, None], np.sqrt(correlation) * nodes, np.sqrt(1 - correlation)) * 0.1
    total = np.zeros((len(answers), len(nodes)))
    for column in slopes.T:
        own = column != 0
        probability = model(column[own, None], intercepts[own], *([guessing] if guessing else []))
        logs = _loglik(answers[:, own], probability(nodes[:, None]))
        total += np.log(np.exp(logs) @ given_common)
    return special.logsumexp(total, axis=1, b=common)


def _information_axes(probability, n_dims, nudge=1e-4):
    """The eigenvalues and axes of the test's information at the origin."""
    logs = _log_probabilities(probability(nudge * np.vstack([np.zeros(n_dims), np.eye(n_dims)])))
    scores = ((logs[1:] - logs[0]) / nudge).reshape(n_dims, -1)
    return np.linalg.eigh(scores * np.exp(logs[0]).ravel() @ scores.T)


def _lattice_in_ball(steps, radius):
    nodes = np.zeros((1, 0))
    for step in steps:
        line = step * np.arange(-(radius // step), radius // step + 1)
        old, new = np.nonzero((nodes**2).sum(axis=1)[:, None] + line**2 <= radius**2)
        nodes = np.column_stack([nodes[old], line[new]])
    return nodes


def by_spaced_trapezoids(answers, probability, n_dims, means=None, spacing=1.3, reach=6.5):
    """Trapezoids in a ball, `spacing` posterior SDs apart along each principal axis, which five dimensions can afford.

    Abilities have unit covariance about `means` [person, dim].
    """
    answers = np.asarray(answers, float)
    means = np.zeros((len(answers), n_dims)) if means is None else means
    information, axes = _information_axes(probability, n_dims)
    steps = spacing / np.sqrt(1 + information)
    theta = _lattice_in_ball(steps, reach + np.linalg.norm(means, axis=1).max()) @ axes.T
    flags = answers[:, :, None] == np.arange(_log_probabilities(probability(theta[:1])).shape[2])
    # The answers and the prior are both linear in what is known of a person, so one product gives the joint.
    persons = np.column_stack([flags.reshape(len(answers), -1), means, np.ones(len(answers))])
    total = np.full(len(answers), -np.inf)
    for part in np.array_split(theta, 1 + len(theta) // 250):
        logs = _log_probabilities(probability(part)).reshape(len(part), -1)
        joint = persons @ np.column_stack([logs, part, stats.norm.logpdf(part).sum(axis=1)]).T
        top = joint.max(axis=1)
        joint -= top[:, None]
        total = np.logaddexp(total, top + np.log(np.exp(joint, out=joint).sum(axis=1)))
    return total + np.log(steps).sum() - (means**2).sum(axis=1) / 2


def bifactor(answers, slopes, testlet_slopes, intercepts, testlet_of_item):
    """One broad ability, given which the testlets are independent. Every item is in one."""
    answers, nodes = np.asarray(answers, float), np.linspace(-7, 7, 71)
    weights, theta = stats.norm.pdf(nodes) * 0.2, np.array(list(product(nodes, repeat=2)))
    both, total = np.column_stack([slopes, testlet_slopes]), 0
    for testlet in np.unique(testlet_of_item):
        own = testlet_of_item == testlet
        patterns, of_person = np.unique(answers[:, own], axis=0, return_inverse=True)
        logs = _loglik(patterns, logistic(both[own], np.asarray(intercepts)[own])(theta))
        total += special.logsumexp(logs.reshape(len(patterns), len(nodes), -1), axis=2, b=weights)[of_person]
    return special.logsumexp(total, axis=1, b=weights)

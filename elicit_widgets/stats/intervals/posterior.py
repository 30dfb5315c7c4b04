"""The bias model's posterior mean, for one respondent or a panel.

Biases and noise are summed over fixed nodes. Given a node the model is linear, so the
probabilities are integrated exactly under a Gaussian prior.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
import scipy  # its slow subpackages load at their first use
from scipy.special import gammaincinv, ndtri, softmax

from elicit_widgets.array_types import Array
from elicit_widgets.stats.intervals.design import IntervalSurveyDesign, build_simplex_basis

_PRIOR_MEAN_BIASES = np.array([0.12, 0.26, 0.10, 0.52])  # Prava's Table 2.9, and the remainder
_NODE_COUNT, _UNBIASED_NODE_COUNT = 2048, 32
_PRIOR_RESPONDENTS = 6  # the weight of the probabilities' flat prior, in respondents
_TILT_PRECISION = 0.5
_PASS_COUNT = 4


class QuadratureNodes(NamedTuple):
    """The fixed combinations of biases and noise over which the posterior is summed."""

    biases: Array
    noise: Array
    log_prior: Array
    features: Array  # the directions in which a panel can reweight the nodes
    products: Array  # the outer product of (1, biases) with itself


@cache
def get_quadrature_nodes() -> QuadratureNodes:
    # Roberts's additive sequence fills the cube as evenly as Sobol's, without loading scipy.stats.
    cube = (
        0.5 + np.arange(1, _NODE_COUNT + 1)[:, None] / 1.1347241384015194 ** np.arange(1, 6)
    ) % 1
    gamma_draws = gammaincinv(4 * _PRIOR_MEAN_BIASES, cube[:, :4])
    biases = np.r_[
        (gamma_draws / gamma_draws.sum(1, keepdims=True))[:, :3],
        np.zeros((_UNBIASED_NODE_COUNT, 3)),
    ]
    scores = ndtri(
        np.r_[cube[:, 4], (np.arange(_UNBIASED_NODE_COUNT) + 0.5) / _UNBIASED_NODE_COUNT]
    )
    is_unbiased = np.arange(len(biases)) >= _NODE_COUNT
    prior = np.where(is_unbiased, 0.1 / _UNBIASED_NODE_COUNT, 0.9 / _NODE_COUNT)
    features = np.c_[biases, (biases - _PRIOR_MEAN_BIASES[:3]) ** 2, scores, scores**2, is_unbiased]
    features -= prior @ features
    terms = np.c_[np.ones(len(biases)), biases]
    return QuadratureNodes(
        biases,
        0.06 * np.exp(0.6 * scores),
        np.log(prior),
        features / np.sqrt(prior @ features**2),
        (terms[:, :, None] * terms[:, None]).reshape(-1, 16),
    )


def _iterate_conditional_posteriors(
    design: IntervalSurveyDesign, mean: Array, covariance: Array
) -> Iterator[tuple[Array, Array, Array, Array]]:
    """Yield (rows, log likelihoods, means, covariances) at each node, for batches of respondents.

    The means and covariances are of all probabilities except the last, relative to `mean`.
    """
    grid, free_count = get_quadrature_nodes(), design.interval_count - 1
    scaled = grid.products / grid.noise[:, None] ** 2
    slopes = design.members[..., :-1] - design.members[..., -1:]
    # The weight on the unbiased answer, and the residual, are each linear in (1, biases).
    weight = np.concatenate([design.question_mask[..., None], -design.anchored], axis=-1)
    center = np.broadcast_to(mean, (len(design), design.interval_count))
    residual = np.concatenate(
        [
            (design.answers - design.compute_unbiased_answers(center))[..., None],
            -design.compute_anchor_offsets(center),
        ],
        axis=-1,
    )
    scores = np.einsum("kja,kjb,kjd->abdk", weight, residual, slopes).reshape(16, free_count, -1)
    squares = np.einsum("kja,kjb->abk", residual, residual).reshape(16, -1)
    precision = np.linalg.inv(covariance)
    for order_id in np.unique(design.order_ids):
        respondents = np.flatnonzero(design.order_ids == order_id)
        order_weight, slope = weight[respondents[0]], slopes[respondents[0]]
        gram = np.einsum("ja,jb,jd,je->abde", order_weight, order_weight, slope, slope).reshape(
            16, -1
        )
        node_precision = (scaled @ gram).reshape(-1, free_count, free_count) + precision
        node_covariance = np.linalg.inv(node_precision)
        base = -0.5 * np.linalg.slogdet(node_precision)[1] - order_weight[:, 0].sum() * np.log(
            grid.noise
        )
        for rows in np.array_split(respondents, 1 + len(respondents) // 100):
            score = (scaled @ scores[..., rows].reshape(16, -1)).reshape(-1, free_count, len(rows))
            offsets = node_covariance @ score
            fit = np.einsum("sdk,sdk->sk", score, offsets) - scaled @ squares[:, rows]
            yield rows, base[:, None] + 0.5 * fit, offsets, node_covariance


def _fit_prior_tilt(likelihood: Array, start: Array) -> Array:
    """Return the exponential tilt of the node prior that best explains the panel's `likelihood`."""
    grid = get_quadrature_nodes()

    def compute_cost_and_gradient(tilt: Array) -> tuple[float, Array]:
        prior = softmax(grid.log_prior + grid.features @ tilt)
        evidence = prior @ likelihood + 1e-300
        surplus = prior * (likelihood @ (1 / evidence) - likelihood.shape[1])
        value = 0.5 * _TILT_PRECISION * tilt @ tilt - np.log(evidence).sum()
        return value, _TILT_PRECISION * tilt - surplus @ grid.features

    best_tilt: Array = scipy.optimize.minimize(
        compute_cost_and_gradient, start, jac=True, method="BFGS", options={"gtol": 0.02}
    ).x
    return best_tilt


def project_to_simplex(points: Array) -> Array:
    """Return the nearest probability vector to each of `points`."""
    ordered = -np.sort(-points, axis=-1)
    shifts = (ordered.cumsum(-1) - 1) / np.arange(1, points.shape[-1] + 1)
    nearest: Array = np.maximum(points - shifts.max(-1, keepdims=True), 0)
    return nearest


def _reweight_to_dirichlet(
    centers: Array, covariances: Array, mean: Array, covariance: Array
) -> Array:
    """Return posterior means under the Dirichlet prior with this `mean` and `covariance`.

    Fixed draws from each respondent's Gaussian posterior are reweighted, since the Gaussian prior
    puts mass outside the simplex.
    """
    basis = build_simplex_basis(len(mean))
    concentration = mean * max(1.0, (1 - mean @ mean) / np.trace(basis @ covariance @ basis.T) - 1)
    half = np.random.default_rng(0).normal(size=(len(covariance), 300))
    draws, whiten = np.c_[half, -half], np.linalg.inv(np.linalg.cholesky(covariance))
    estimates = project_to_simplex(centers)
    for rows in np.array_split(np.arange(len(centers)), 1 + len(centers) // 100):
        points = centers[rows, :, None] + basis @ np.linalg.cholesky(covariances[rows]) @ draws
        scores = whiten @ (points - mean[:, None])[:, :-1]
        log_weights = (concentration - 1) @ np.log(points.clip(0.01)) + 0.5 * (scores**2).sum(1)
        log_weights = np.where(points.min(1) > 0, log_weights, -1e9)
        weighted = (points @ softmax(log_weights, axis=1)[..., None])[..., 0]
        # With few draws inside the simplex, the nearest point on it is the safer estimate.
        inside_counts = (log_weights > -1e9).sum(1, keepdims=True)
        estimates[rows] += inside_counts / (inside_counts + 2) * (weighted - estimates[rows])
    return estimates


@dataclass(frozen=True)
class BiasModelPosterior:
    """The posterior of the bias model for each respondent in a panel."""

    probabilities: Array
    standard_deviations: Array  # of the probabilities
    weights: Array  # (node, respondent)
    prior: Array  # by node, as the panel has reweighted it
    is_informative: Array  # by respondent: whether the answers are not exactly coherent

    @property
    def biases(self) -> Array:
        """The posterior mean biases, by (respondent, bias)."""
        means: Array = self.weights.T @ get_quadrature_nodes().biases * self.is_informative[:, None]
        return means

    def compute_bias_quantiles(self, level: float) -> Array:
        columns = []
        for bias in get_quadrature_nodes().biases.T:
            order = bias.argsort()
            columns.append(bias[order][(self.weights[order].cumsum(0) >= level).argmax(0)])
        quantiles: Array = np.transpose(columns) * self.is_informative[:, None]
        return quantiles

    def bootstrap_mean_biases(self, counts: Array) -> Array:
        """Return the panel's mean biases for each row of resampling `counts`.

        Each run updates the prior's tilt by one Newton step from cached likelihoods, with no refit.
        """
        grid, weights = get_quadrature_nodes(), self.weights * self.is_informative
        features = grid.features - self.prior @ grid.features
        scores, totals = weights.T @ features, weights.sum(1)
        gap = self.is_informative.sum() * self.prior - totals
        hessian = features.T @ (gap[:, None] * features) + scores.T @ scores
        values, axes = np.linalg.eigh(hessian)
        steps = (counts - 1) @ scores @ (axes / (values.clip(0) + _TILT_PRECISION)) @ axes.T
        response = features.T @ (totals[:, None] * grid.biases) - scores.T @ self.biases
        means: Array = (counts @ self.biases + steps @ response) / counts.shape[1]
        return means.clip(0, 1)


def fit(design: IntervalSurveyDesign) -> BiasModelPosterior:
    """Compute each respondent's posterior in `design`, under a prior estimated from the panel."""
    grid, n, respondent_count = get_quadrature_nodes(), design.interval_count, len(design)
    flat_mean = np.full(n, 1 / n)
    flat_covariance = (np.eye(n - 1) / n - 1 / n**2) / (n + 1)
    is_informative = ~(design.coherent_mask & design.anchored[..., 1].any(1))
    basis = build_simplex_basis(n)
    mean, covariance, tilt = flat_mean, flat_covariance, np.zeros(grid.features.shape[1])
    likelihood = np.empty((len(grid.noise), respondent_count))
    means, second_moments = (
        np.empty((respondent_count, n - 1)),
        np.empty((respondent_count, n - 1, n - 1)),
    )

    for passes_left in reversed(range(_PASS_COUNT if respondent_count > 1 else 1)):
        prior = softmax(grid.log_prior + grid.features @ tilt)
        for rows, log_likelihoods, offsets, node_covariance in _iterate_conditional_posteriors(
            design, mean, covariance
        ):
            log_ratios: Array = log_likelihoods - log_likelihoods.max(0)
            log_ratios = np.maximum(log_ratios, -300)
            batch_likelihood = np.exp(log_ratios)
            likelihood[:, rows] = batch_likelihood
            weights = batch_likelihood * prior[:, None] / (prior @ batch_likelihood)
            weighted = offsets * weights[:, None]
            means[rows] = weighted.sum(0).T
            second_moments[rows] = np.tensordot(weights, node_covariance, (0, 0))
            second_moments[rows] += np.einsum("sdk,sek->kde", weighted, offsets)
        probabilities = mean + means @ basis.T
        covariances = second_moments - means[:, :, None] * means[:, None]
        if passes_left:
            tilt = _fit_prior_tilt(likelihood[:, is_informative], tilt)
            total = respondent_count + _PRIOR_RESPONDENTS
            mean = (probabilities.sum(0) + _PRIOR_RESPONDENTS * flat_mean) / total
            centered = (probabilities - mean)[:, :-1]
            scatter = centered.T @ centered + covariances.sum(0)
            covariance = (scatter + _PRIOR_RESPONDENTS * flat_covariance) / total

    standard_deviations = np.sqrt(np.einsum("id,kde,ie->ki", basis, covariances, basis).clip(0))
    likelihood *= prior[:, None] / (prior @ likelihood)
    probabilities = _reweight_to_dirichlet(probabilities, covariances, mean, covariance)
    probabilities = design.blend_nearly_coherent_answers(probabilities)
    return BiasModelPosterior(probabilities, standard_deviations, likelihood, prior, is_informative)

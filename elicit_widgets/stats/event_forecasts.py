"""Scoring, recalibration and pooling of event forecasts. docs/events.md describes the model.

A row is the probability of one outcome. A binary question has one row, and any other question has
one row per outcome.
"""

from typing import NamedTuple, Self

import numpy as np
import scipy  # its slow subpackages load at their first use
from scipy.special import bdtr, expit, log_expit, logit, softmax

from elicit_widgets.array_types import Array

MIN_LOG_SCORE_PROBABILITY = 1e-6  # this floor keeps the log score finite
_ROUNDING_LIMIT = 0.02  # people round probabilities up to about this value to 0
_ROUNDING_LOG_ODDS, _RARE_LOG_ODDS = -logit([_ROUNDING_LIMIT, 1e-4])
_FADE_RATIO = 3.0  # a recalibration ends at this multiple of the seeds' extent in log odds
_KNEE_RATIO = 0.9  # its linear part ends by this fraction of that, so that it keeps increasing
_MAX_LOG_WEIGHT = 5.0
_PRIOR_CONFIDENCE, _TYPICAL_DISAGREEMENT = 2.0, 0.1
_EPSILON = 1e-30  # added to a denominator that is 0 when the seeds carry no evidence
_PRIOR_SCORES = np.linspace(-6, 6, 97)  # the quadrature grid, in prior standard deviations
_BIN_EDGES = (0.15, 0.4, 0.6 + 1e-9, 0.85 + 1e-9)


class LogSlopePrior(NamedTuple):
    """A Normal prior for the logarithm of a recalibration's slope.

    Attributes:
        mean: The limit of its mean, which starts at 0 and grows with the seeds' evidence.
        standard_deviation: Its standard deviation, whatever the evidence.
    """

    mean: float
    standard_deviation: float


# scripts/fit_events.py fits these three.
LEARNING_RATE = 4.0
POOL_PRIOR = LogSlopePrior(mean=0.97, standard_deviation=0.25)
EXPERT_PRIOR = LogSlopePrior(mean=-0.22, standard_deviation=0.6)


class EventOutcomeRows(NamedTuple):
    """The question and the observed result of each outcome row.

    Attributes:
        question: The index of each row's question, non-decreasing from 0.
        happened: 1 if the outcome occurred, 0 if it did not, and NaN if that is unknown.
    """

    question: Array
    happened: Array

    @property
    def question_row_counts(self) -> Array:
        """For each row, the number of rows that its question has."""
        sizes: Array = np.bincount(self.question)[self.question]
        return sizes

    @property
    def brier_weights(self) -> Array:
        """The weight of each row's squared error, such that any Brier score is from 0 to 1."""
        return np.where(self.question_row_counts == 1, 1.0, 0.5)

    def sum_by_question(self, values: Array) -> Array:
        """Sum `values` along the first axis, over the rows of each question."""
        sums: Array = np.add.reduceat(values, np.flatnonzero(np.diff(self.question, prepend=-1)))
        return sums

    def normalize_probabilities(self, probabilities: Array) -> Array:
        """Scale `probabilities` to sum to 1 within each question that has several rows."""
        return np.divide(
            probabilities,
            self.sum_by_question(probabilities)[self.question],
            where=self.question_row_counts > 1,
            out=probabilities.copy(),
        )


def compute_brier_scores(rows: EventOutcomeRows, probabilities: Array) -> Array:
    """Return Brier scores by (question, forecaster), from `probabilities` by (row, forecaster)."""
    return rows.sum_by_question(
        rows.brier_weights[:, None] * (probabilities - rows.happened[:, None]) ** 2
    )


def compute_log_scores(rows: EventOutcomeRows, probabilities: Array) -> Array:
    """Return −ln of the observed outcome's probability, by (question, forecaster).

    `probabilities` is by (row, forecaster).
    """
    happened = rows.happened[:, None]
    outcome_probabilities = happened * probabilities + (rows.question_row_counts == 1)[:, None] * (
        1 - happened
    ) * (1 - probabilities)
    floored = np.maximum(rows.sum_by_question(outcome_probabilities), MIN_LOG_SCORE_PROBABILITY)
    scores: Array = -np.log(floored)
    return scores


def compute_ranked_probability_score(probabilities: Array, outcome_index: int) -> Array:
    """Return a score from 0 to 1 for `probabilities` of ordered bins along the last axis."""
    cumulative = probabilities.cumsum(-1)[..., :-1]
    scores: Array = ((cumulative - (np.arange(cumulative.shape[-1]) >= outcome_index)) ** 2).mean(
        -1
    )
    return scores


def decompose_brier_score(
    rows: EventOutcomeRows, probabilities: Array
) -> tuple[float, float, float]:
    """Return the miscalibration, resolution and uncertainty of one forecaster's `probabilities`.

    The mean Brier score is miscalibration − resolution + uncertainty. Isotonic regression groups
    the forecasts (Dimitriadis, Gneiting and Jordan 2021).
    """
    is_used = ~np.isnan(probabilities + rows.happened)
    if not is_used.any():
        return np.nan, np.nan, np.nan
    forecasts, happened, weights = (
        probabilities[is_used],
        rows.happened[is_used],
        rows.brier_weights[is_used],
    )
    _, group = np.unique(forecasts, return_inverse=True)
    sizes = np.bincount(group, weights)
    rates = scipy.optimize.isotonic_regression(
        np.bincount(group, weights * happened) / sizes, weights=sizes
    ).x
    raw_score, calibrated_score, uncertainty = (
        float(weights @ (forecast - happened) ** 2) / len(set(rows.question[is_used]))
        for forecast in (forecasts, rates[group], np.average(happened, weights=weights))
    )
    return raw_score - calibrated_score, uncertainty - calibrated_score, uncertainty


class ReliabilityBins(NamedTuple):
    """The bins of a reliability diagram.

    A calibrated forecaster's hit rate in a bin is between `low` and `high` with probability 90%.
    """

    mean_probabilities: Array
    hits: Array
    sizes: Array
    low: Array
    high: Array

    @classmethod
    def from_forecasts(cls, probabilities: Array, happened: Array) -> Self:
        _, bin_indices = np.unique(np.digitize(probabilities, _BIN_EDGES), return_inverse=True)
        sizes = np.bincount(bin_indices)
        means = np.bincount(bin_indices, probabilities) / sizes
        band = [
            np.searchsorted(bdtr(np.arange(size + 1), size, probability), [0.05, 0.95]) / size
            for size, probability in zip(sizes.tolist(), means, strict=True)
        ]
        low, high = np.transpose(band)
        return cls(means, np.bincount(bin_indices, happened).astype(int), sizes, low, high)


def to_log_odds(probabilities: Array) -> Array:
    """Convert `probabilities` to log odds, treating exactly 0 and 1 as rounded 2% and 98%."""
    is_certain = (probabilities == 0) | (probabilities == 1)
    return np.asarray(
        logit(
            np.where(
                is_certain, probabilities.clip(_ROUNDING_LIMIT, 1 - _ROUNDING_LIMIT), probabilities
            )
        )
    )


def _compute_uniform_log_odds(rows: EventOutcomeRows) -> Array:
    """Return each row's log odds when all outcomes of its question are equally likely."""
    odds: Array = -np.log(np.maximum(rows.question_row_counts - 1, 1))
    return odds


class LogOddsRecalibration(NamedTuple):
    """An increasing map of log odds, measured from even odds. It treats yes and no alike.

    Attributes:
        slope: The multiplier of log odds within `extent`.
        extent: How far from even odds the seeds' forecasts lie. At 0 the map is the identity.
    """

    slope: float
    extent: float

    @classmethod
    def fit(
        cls, rows: EventOutcomeRows, odds: Array, prior: LogSlopePrior, evidence: float
    ) -> Self:
        """Estimate the posterior mean of the log slope in a logistic regression on `odds`.

        Rows with a NaN are left out. At an `evidence` of 1, half of `prior.mean` applies.
        """
        is_used, even_odds = ~np.isnan(odds + rows.happened), _compute_uniform_log_odds(rows)
        offsets = (odds.clip(-_ROUNDING_LOG_ODDS, _ROUNDING_LOG_ODDS) - even_odds)[is_used]
        signs, weights = 2 * rows.happened[is_used] - 1, rows.brier_weights[is_used]
        prior_mean = prior.mean * evidence / (1 + evidence)
        log_slopes = prior_mean + prior.standard_deviation * _PRIOR_SCORES
        fitted_odds = even_odds[is_used] + np.exp(log_slopes)[:, None] * offsets
        posterior = softmax(log_expit(signs * fitted_odds) @ weights - _PRIOR_SCORES**2 / 2)
        # Weighting by the cube lets no number of seeds near even odds dilute the others.
        distances = np.abs(offsets)
        extent = weights @ distances**4 / (weights @ distances**3 + _EPSILON)
        return cls(float(np.exp(posterior @ log_slopes)), float(extent))

    def apply(self, rows: EventOutcomeRows, probabilities: Array, odds: Array) -> Array:
        """Add to `probabilities` the change that the map makes at their log `odds`.

        The change fades out beyond `extent`. It ends by 2% if it makes forecasts more extreme,
        and otherwise by 1 in 10,000, since seeds are too few to measure such probabilities.
        """
        even_odds = _compute_uniform_log_odds(rows)
        signs, distances = np.sign(odds - even_odds), np.abs(odds - even_odds)
        max_distances = (
            _ROUNDING_LOG_ODDS if self.slope > 1 else _RARE_LOG_ODDS
        ) - signs * even_odds
        fade_limits = np.minimum(_FADE_RATIO * self.extent, max_distances)
        knees = np.minimum(self.extent, _KNEE_RATIO * fade_limits / self.slope)
        faded = knees * np.maximum(fade_limits - distances, 0) / (fade_limits - knees + _EPSILON)
        new_odds = odds + signs * (self.slope - 1) * np.minimum(distances, faded)
        return rows.normalize_probabilities(probabilities + (expit(new_odds) - expit(odds)))


def _sum_confidence(rows: EventOutcomeRows, probabilities: Array) -> float:
    """Sum over the seeds the experts' mean (2p − 1)², which is 0 at even odds and 1 at certainty.

    `probabilities` is by (row, expert). For k outcomes, p is measured from 1/k.
    """
    squared_distances = (2 * (probabilities - expit(_compute_uniform_log_odds(rows))[:, None])) ** 2
    confidence = rows.brier_weights * compute_weighted_nanmean(squared_distances, np.ones(1))
    return float(np.nansum(confidence[~np.isnan(rows.happened)]))


def fit_expert_recalibration(
    rows: EventOutcomeRows, probabilities: Array, prior: LogSlopePrior = EXPERT_PRIOR
) -> LogOddsRecalibration:
    """Fit a recalibration to one expert's `probabilities`, which are NaN for skipped rows."""
    evidence = _sum_confidence(rows, probabilities[:, None])
    return LogOddsRecalibration.fit(rows, to_log_odds(probabilities), prior, evidence)


def _compute_excess_losses(losses: Array) -> Array:
    """Subtract each seed's mean from `losses` by (seed, expert). A skipped seed gives 0."""
    means: Array = np.nansum(losses, 1) / np.maximum((~np.isnan(losses)).sum(1), 1)
    excess: Array = losses - means[:, None]
    return np.nan_to_num(excess)


def compute_skill_weights(
    losses: Array, subsets: Array, *, learning_rate: float = LEARNING_RATE / 2
) -> Array:
    """Return weights by (subset, expert) that fall exponentially with `losses` (seed, expert).

    They are not normalized. `subsets` is 1 for the seeds in each subset. Skipping the hard seeds
    gains nothing, and a seed on which all the losses are equal changes nothing. The default
    `learning_rate` is that of a typical panel.
    """
    scores = -learning_rate * (subsets @ _compute_excess_losses(losses))
    weights: Array = np.exp(scores / np.hypot(1, scores / _MAX_LOG_WEIGHT))
    return weights


def compute_weighted_nanmean(values: Array, weights: Array) -> Array:
    """Average each row of `values` with `weights`, ignoring NaN. A total weight of 0 gives NaN."""
    answered_weights = weights * ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        means: Array = (answered_weights * np.nan_to_num(values)).sum(1) / answered_weights.sum(1)
    return means


def _compute_loss_disagreement(
    rows: EventOutcomeRows, probabilities: Array, seed_losses: Array
) -> float:
    """Return how much the experts' `seed_losses` differ, relative to their confidence.

    A typical panel gives 1. Where the losses differ much, skill is worth weighting, and the
    mean tends to be under-confident.
    """
    variances = compute_weighted_nanmean(
        _compute_excess_losses(seed_losses) ** 2, ~np.isnan(seed_losses)
    )
    disagreement = variances.sum() / (_PRIOR_CONFIDENCE + _sum_confidence(rows, probabilities))
    return float(disagreement / _TYPICAL_DISAGREEMENT) ** 2


def compute_weights_and_evidence(
    rows: EventOutcomeRows,
    probabilities: Array,
    subsets: Array,
    learning_rate: float = LEARNING_RATE,
) -> tuple[Array, float]:
    """Return the predictive pool's weights by (subset, expert), and the seeds' evidence.

    The evidence measures how much the experts' Brier scores differ, and is 1 in a typical panel.
    `subsets` is by (subset, question), and is 1 for the questions that each subset learns from.
    """
    losses = compute_brier_scores(rows, probabilities)
    is_seed = ~np.isnan(losses).all(1)
    evidence = _compute_loss_disagreement(rows, probabilities, losses[is_seed])
    # Among experts who are alike, differences in loss are mostly noise.
    rate = learning_rate * evidence / (1 + evidence)
    return compute_skill_weights(losses[is_seed], subsets[:, is_seed], learning_rate=rate), evidence


def pool_event_forecasts(
    rows: EventOutcomeRows,
    probabilities: Array,
    *,
    learning_rate: float = LEARNING_RATE,
    prior: LogSlopePrior = POOL_PRIOR,
) -> Array:
    """Return the recalibrated, skill-weighted mean of `probabilities` by (row, expert).

    Without evidence from seeds, the result is the experts' mean.
    """
    # Each question's weights come from the other seeds, or the slope would be overestimated.
    subsets = 1 - np.eye(rows.question.max(initial=-1) + 1)
    weights, evidence = compute_weights_and_evidence(rows, probabilities, subsets, learning_rate)
    means = compute_weighted_nanmean(probabilities, weights[rows.question])
    odds = logit(means)
    return LogOddsRecalibration.fit(rows, odds, prior, evidence).apply(rows, means, odds)

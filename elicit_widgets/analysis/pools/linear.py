"""Cooke's decision maker: a weighted mixture of the experts' piecewise-uniform distributions."""

from abc import abstractmethod
from functools import cached_property
from typing import Self

import numpy as np

from elicit_widgets.analysis.pools.base import PoolingMethod
from elicit_widgets.array_types import Array
from elicit_widgets.stats.classical import TIE_TOLERANCE, ClassicalModel, ClassicalScores
from elicit_widgets.stats.mixture import build_cdf_table

MIN_INFORMATION = 1e-8  # keeps a nonzero weight for an answer equal to the background measure


class PiecewiseUniform:
    """The distribution whose CDF interpolates linearly between `probabilities` at `grid`."""

    def __init__(self, grid: Array, probabilities: Array) -> None:
        self.grid, first = np.unique(grid[::-1], return_index=True)
        self.probabilities = probabilities[::-1][first]

    @classmethod
    def from_histogram(cls, edges: Array, masses: Array) -> Self:
        """Spread each of `masses` evenly between its `edges`, without the empty outer bins."""
        first, last = np.flatnonzero(masses)[[0, -1]]
        cumulative = np.r_[0, masses[first : last + 1].cumsum()]
        return cls(edges[first : last + 2], cumulative / cumulative[-1])

    def cdf(self, x: Array) -> Array:
        probabilities: Array = np.minimum(np.interp(x, self.grid, self.probabilities), 1)
        return probabilities

    def pdf(self, x: Array) -> Array:
        densities: Array = np.r_[0, np.diff(self.probabilities) / np.diff(self.grid), 0]
        return densities[np.searchsorted(self.grid, x, side="right")]

    def ppf(self, q: Array) -> Array:
        values: Array = np.interp(q, self.probabilities, self.grid)
        return values

    approximate_ppf = ppf

    def get_plot_points(self, low: float, high: float) -> Array:
        points: Array = np.c_[np.nextafter(self.grid, -np.inf), self.grid].ravel()
        return points.clip(low, high)


class LinearPoolingMethod(PoolingMethod):
    """The base class of methods that mix the experts' distributions.

    Subclasses supply the weights.
    """

    @abstractmethod
    def compute_raw_weights(self, alphas: Array, panel: ClassicalModel) -> Array:
        """Return unnormalized weights by (subset, alpha, question or 1, expert)."""

    @cached_property
    def _candidate_alphas(self) -> Array:
        """The cut-offs to evaluate, by (subset, alpha). Shorter rows are padded with infinity."""
        scorer = self.seed_scorer
        if self.uses_alpha and self.alpha == "optimal":
            # Scores depend on a few bin counts, so a large panel has few distinct scores.
            scores = np.sort(np.where(scorer.is_eligible, scorer.expert_scores.calibration, np.inf))
            scores[:, 1:][scores[:, 1:] == scores[:, :-1]] = np.inf
            scores.sort()
            return scores[:, : max(1, (scores < np.inf).sum(1).max())]
        return np.full((len(scorer.subsets), 1), self.alpha if self.uses_alpha else 0, dtype=float)

    @cached_property
    def _best_alphas_and_scores(self) -> tuple[Array, ClassicalScores]:
        """For each subset, the cut-off with the highest combined score, and the pool's scores at
        it.
        """
        seeds, alphas = self.seed_scorer.seed_submodel, self._candidate_alphas
        is_candidate = alphas < np.inf
        is_candidate[:, 0] = True  # scores NaN if no expert qualifies
        subsets = is_candidate.nonzero()[0]
        pooled = seeds.pool_percentiles(self.compute_raw_weights(alphas, seeds)[is_candidate])
        performance = self.seed_scorer.score_pools(pooled, subsets)
        combined = np.full(alphas.shape, -1.0)
        combined[is_candidate] = np.fmax(performance.calibration * performance.information, -1)
        best = (combined >= combined.max(1, keepdims=True) * (1 - TIE_TOLERANCE)).argmax(1)
        indices = subsets.searchsorted(np.arange(len(alphas))) + best
        return alphas[is_candidate][indices], ClassicalScores(
            *(part[indices] for part in performance)
        )

    @cached_property
    def alphas(self) -> Array:
        candidates = self._candidate_alphas
        return candidates[:, 0] if candidates.shape[1] == 1 else self._best_alphas_and_scores[0]

    @property
    def in_sample_scores(self) -> ClassicalScores:
        return self._best_alphas_and_scores[1]

    def _compute_weights_at_selected_alphas(self, panel: ClassicalModel) -> Array:
        """Return the weights at the selected cut-offs, by (subset, question or 1, expert)."""
        return self.compute_raw_weights(self.alphas[:, None], panel)[:, 0]

    def predict_held_out_seeds(self) -> Array:
        targets = self.seed_scorer.seed_submodel.without_truths
        weights = self._compute_weights_at_selected_alphas(targets)
        # Use equal weights where no weighted expert answered, so every pool covers every seed.
        weights = np.where((weights * targets.answered_mask).any(-1, keepdims=True), weights, 1)
        pooled: Array = targets.pool_percentiles(weights).swapaxes(0, 1)[
            self.seed_scorer.subsets == 0
        ]
        return pooled

    def compute_percentiles(self, panel: ClassicalModel) -> Array:
        return panel.pool_percentiles(self._compute_weights_at_selected_alphas(panel)[:1])[:, 0]

    def compute_question_weights(self, panel: ClassicalModel) -> Array:
        return panel.normalize_weights(self._compute_weights_at_selected_alphas(panel)[0])

    def compute_raw_expert_weights(self, panel: ClassicalModel) -> Array:
        weights: Array = self._compute_weights_at_selected_alphas(panel)[0, 0]
        return weights

    def build_distribution(self, panel: ClassicalModel, row: int) -> PiecewiseUniform:
        grid, table = build_cdf_table(
            panel.with_extended_tails.knots[None, row], panel.with_extended_tails.levels
        )
        if self.preserves_support and np.isnan(panel.fixed_range[row]).all():
            # Only the two end knots move, so the percentiles between the answers are unchanged.
            lower, upper = (
                bound[row][panel.answered_mask[row]]
                for bound in panel.assessments.get_implied_bounds()
            )
            grid = grid.clip(lower.min(), upper.max())
        return PiecewiseUniform(grid[0], self.compute_question_weights(panel)[row] @ table[0])

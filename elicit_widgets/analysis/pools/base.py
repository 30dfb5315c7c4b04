"""The interfaces of a pooling method and of the distributions that it returns."""

from abc import ABC, abstractmethod
from typing import ClassVar, Protocol

import numpy as np

from elicit_widgets.array_types import Array
from elicit_widgets.stats.classical import ClassicalModel, ClassicalScores, SeedSubsetScorer
from elicit_widgets.study.settings import Alpha


class AnalysisScaleDistribution(Protocol):
    """One question's pooled distribution on the analysis scale. Its methods take 1-D arrays."""

    def cdf(self, x: Array) -> Array: ...

    def pdf(self, x: Array) -> Array: ...

    def ppf(self, q: Array) -> Array: ...

    def approximate_ppf(self, q: Array) -> Array:
        """Approximate `ppf` for many levels `q`, with enough accuracy for sampling."""

    def get_plot_points(self, low: float, high: float) -> Array:
        """Return enough x values to plot the density between `low` and `high`."""


class PoolingMethod(ABC):
    """A method of combining a panel's answers, trained on each seed subset in `seed_scorer`.

    A method whose result has no subset axis uses the first subset.

    Args:
        user_weights: A weight per expert, if `takes_user_weights`.

    Attributes:
        label: The display name, if it is not `name` followed by "weights".
        description: A description of the method for the report.
        needs_seeds: Whether it requires an expert who has answered half of the seeds.
        recalibrates: Whether it changes the answers beyond weighting or averaging them.
        preserves_support: Whether it gives no probability to a bin with no chip, nor across zero
            where every answer has one sign. Other linear methods mix the scored distributions.
        is_classical: Whether it mixes Cooke's piecewise-uniform distributions on the intrinsic
            range.
    """

    name: ClassVar[str]
    label: ClassVar[str] = ""
    description: ClassVar[str]
    needs_seeds: ClassVar[bool] = False
    uses_alpha: ClassVar[bool] = False
    takes_user_weights: ClassVar[bool] = False
    recalibrates: ClassVar[bool] = False
    preserves_support: ClassVar[bool] = False
    is_classical: ClassVar[bool] = True
    weights_caption: ClassVar[str] = ""

    def __init__(
        self, seed_scorer: SeedSubsetScorer, alpha: Alpha = 0.0, user_weights: Array | None = None
    ) -> None:
        self.seed_scorer, self.alpha, self.user_weights = seed_scorer, alpha, user_weights

    @property
    def description_without_seeds(self) -> str:
        return self.description

    @property
    def alphas(self) -> Array:
        """The calibration cut-off of each seed subset."""
        return np.zeros(len(self.seed_scorer.subsets))

    @property
    @abstractmethod
    def in_sample_scores(self) -> ClassicalScores:
        """The pool's in-sample scores on each seed subset."""

    @abstractmethod
    def predict_held_out_seeds(self) -> Array:
        """Return percentiles by (seed, level) for the seeds outside each subset, in `np.nonzero`
        order.

        Each seed is pooled as a target, so that its truth cannot extend its intrinsic range.
        """

    @abstractmethod
    def compute_percentiles(self, panel: ClassicalModel) -> Array:
        """Return pooled percentiles by (question, level), NaN where no weighted expert answered."""

    @abstractmethod
    def compute_question_weights(self, panel: ClassicalModel) -> Array:
        """Return weights by (question, expert) that sum to 1 over the experts who answered."""

    @abstractmethod
    def compute_raw_expert_weights(self, panel: ClassicalModel) -> Array:
        """Return an unnormalized weight per expert. All are 0 if no expert qualifies."""

    def compute_outlier_mask(self, panel: ClassicalModel) -> Array:
        """Return a (question, expert) mask of answers weighted far below their expert's weight."""
        return np.zeros_like(panel.answered_mask)

    @abstractmethod
    def build_distribution(self, panel: ClassicalModel, row: int) -> AnalysisScaleDistribution:
        """Return the pooled distribution of the question at index `row` of `panel`."""

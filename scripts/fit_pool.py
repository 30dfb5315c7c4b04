"""Refit the predictive pool: python -m scripts.fit_pool DATA_DIRECTORY

Paste the output over CONSTANTS in stats/predictive_pool.py. populations.py describes the data.
"""

import sys
from collections.abc import Callable
from itertools import groupby
from typing import NamedTuple

import numpy as np

from elicit_widgets.array_types import Array
from elicit_widgets.stats.classical import ClassicalModel
from elicit_widgets.stats.pool_answers import StandardizedAnswers
from elicit_widgets.stats.predictive_pool import (
    PredictivePoolCoefficients,
    SeedPerformance,
    build_predictive_mixture,
)
from elicit_widgets.stats.scores import compute_pinball_loss
from elicit_widgets.study.values import DEFAULT_LEVELS
from scripts.cross_validation import ConstantsFitter, compute_smooth_coverage
from scripts.populations import PROFESSIONAL_PANELS, Sample, load_real_samples, simulate_sample

SMALL_PANELS = "One to three of a professional panel"
UNANIMOUS = "Simulated, calibrated and unanimous"
TOO_WIDE = "Simulated, twice too wide"
# Each population's weight in the loss, its minimum coverage, and the weight of a squared shortfall.
# The minimums allow for the coverage that is lost out of sample.
OBJECTIVES = {
    PROFESSIONAL_PANELS: (0.8, 0.913, 12),
    SMALL_PANELS: (0.04, 0.875, 3),
    "Public forecasters, linear": (0.1, 0.89, 1),
    "Public forecasters, log": (0.1, 0.89, 1),
    "Superforecasters, linear": (0.04, 0.89, 0.3),
    "Superforecasters, log": (0.04, 0.89, 0.3),
    "Epidemic forecasters, linear": (0.08, 0.89, 1),
    "Epidemic forecasters, log": (0.03, 0.89, 1),
    UNANIMOUS: (0.03, 0.89, 3),
    TOO_WIDE: (0.05, 0.89, 1),
}


class Batch(NamedTuple):
    """Hidden seeds of panels of equal size, each with the track record of the other seeds."""

    record: SeedPerformance
    answers: StandardizedAnswers

    @classmethod
    def from_panels(cls, panels: list[ClassicalModel]) -> Batch:
        answers = [StandardizedAnswers.from_panel(panel) for panel in panels]
        records = [
            SeedPerformance.from_seeds(seeds, panel.truths, 1 - np.eye(len(panel.truths)))
            for seeds, panel in zip(answers, panels, strict=True)
        ]
        return cls(
            SeedPerformance(*map(np.concatenate, zip(*records, strict=True))),
            StandardizedAnswers(*map(np.concatenate, zip(*answers, strict=True))),
        )


def predict_percentiles(batches: list[Batch], constants: PredictivePoolCoefficients) -> Array:
    return np.concatenate([
        answers.center
        + answers.scale
        * build_predictive_mixture(record, answers, constants).compute_percentiles(DEFAULT_LEVELS)
        for record, answers in batches
    ])  # fmt: skip


def compute_equal_pool(panel: ClassicalModel) -> Array:
    """Return the equal-weight pool's percentiles at `LEVELS`, with the truths hidden."""
    pooled = panel.without_truths.pool_percentiles(np.ones((1, 1, panel.values.shape[1])))[:, 0]
    return pooled[:, [panel.levels.index(level) for level in DEFAULT_LEVELS]]


def _draw_small_panels(samples: list[Sample]) -> list[Sample]:
    random = np.random.default_rng(0)
    return [
        sample.select_experts(random.permutation(_count_experts(sample))[:size], SMALL_PANELS)
        for sample in samples
        if sample.population == PROFESSIONAL_PANELS
        for size in (1, 2, 3)
    ]


def _simulate_panels() -> list[Sample]:
    """Return panels that need no widening, which the real populations lack."""
    calibrated = [simulate_sample(UNANIMOUS, 1, 1, seed_count=16, seed=seed) for seed in range(24)]
    unanimous = [sample.select_experts(np.zeros(4, dtype=int), UNANIMOUS) for sample in calibrated]
    return unanimous + [
        simulate_sample(TOO_WIDE, 2, 3, seed_count=16, seed=seed) for seed in range(8)
    ]


def _count_experts(sample: Sample) -> int:
    return sample.seeds.values.shape[1]


class PoolFitter(ConstantsFitter):
    """Fits the predictive pool's constants to real and simulated panels."""

    initial_constants = PredictivePoolCoefficients(
        skill=-2, outward=0, base=0.5, few_experts=0.5, size=1, surprise=1, near_bound=0,
        sharpening=1, bias=1,
    )  # fmt: skip

    def __init__(self, samples: list[Sample]) -> None:
        samples = samples + _draw_small_panels(samples) + _simulate_panels()
        samples.sort(key=_count_experts)
        self.populations = np.array([sample.population for sample in samples])
        sizes = [len(sample.question_ids) for sample in samples]
        self.panel_indices = np.repeat(np.arange(len(samples)), sizes)
        self.group_ids = np.repeat([sample.group_id for sample in samples], sizes)
        self.question_ids = np.concatenate([sample.question_ids for sample in samples])
        self.truths = np.concatenate([sample.seeds.truths for sample in samples])
        self.spans = np.concatenate([sample.seeds.stated_range_widths[:, 0] for sample in samples])
        self.equal_weight_percentiles = np.concatenate(
            [compute_equal_pool(sample.seeds) for sample in samples]
        )
        self.batches = [
            Batch.from_panels([sample.seeds for sample in group])
            for _, group in groupby(samples, _count_experts)
        ]

    def predict_percentiles(self, constants: PredictivePoolCoefficients) -> Array:
        return predict_percentiles(self.batches, constants)

    def create_predictor(self, rows: Array) -> Callable[[PredictivePoolCoefficients], Array]:
        masks = np.split(rows, np.cumsum([len(batch.answers.center) for batch in self.batches]))
        batches = [
            Batch(record.take(mask), answers.take(mask))
            for (record, answers), mask in zip(self.batches, masks[:-1], strict=True)
            if mask.any()
        ]

        def predict_rows(constants: PredictivePoolCoefficients) -> Array:
            percentiles = self.equal_weight_percentiles.copy()
            percentiles[rows] = predict_percentiles(batches, constants)
            return percentiles

        return predict_rows

    def compute_log_losses(self, percentiles: Array, rows: Array) -> Array:
        """Return each panel's log loss relative to equal weights, or NaN if it has no `rows`."""
        loss, equal_loss = (
            np.bincount(
                self.panel_indices,
                rows * compute_pinball_loss(pooled, self.truths, DEFAULT_LEVELS) / self.spans,
            )
            for pooled in (percentiles, self.equal_weight_percentiles)
        )
        with np.errstate(invalid="ignore"):
            return np.log(loss / equal_loss)

    def compute_cost(self, percentiles: Array, rows: Array) -> float:
        losses = self.compute_log_losses(percentiles, rows)
        coverage = compute_smooth_coverage(percentiles, self.truths)
        total = 0.0
        for population, (loss_weight, min_coverage, coverage_weight) in OBJECTIVES.items():
            members = self.populations == population
            if (member_rows := rows & members[self.panel_indices]).any():
                shortfall = max(0, min_coverage - coverage[member_rows].mean())
                total += loss_weight * np.nanmean(losses[members]) + coverage_weight * shortfall**2
        return total

    def summarize_populations(self, percentiles: Array) -> dict[str, tuple[float, float]]:
        """Return each population's coverage, and its loss relative to equal weights."""
        is_covered = (percentiles[:, 0] <= self.truths) & (self.truths <= percentiles[:, -1])
        losses = self.compute_log_losses(percentiles, np.ones(len(is_covered), dtype=bool))
        return {
            population: (
                is_covered[members[self.panel_indices]].mean(),
                np.exp(losses[members].mean()),
            )
            for population in OBJECTIVES
            if (members := self.populations == population).any()
        }


if __name__ == "__main__":
    fitting = PoolFitter(load_real_samples(sys.argv[1]))
    fitted = fitting.fit({}, np.ones(len(fitting.group_ids), dtype=bool))
    print(f"CONSTANTS = {PredictivePoolCoefficients(*np.round(fitted, 2).tolist())}")

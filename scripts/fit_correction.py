"""Refit the predictive correction: python -m scripts.fit_correction DIRECTORY

Paste what is printed over CONSTANTS in stats/predictive_correction.py.
populations.py describes DIRECTORY.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from elicit_widgets.array_types import Array
from elicit_widgets.stats.assessments import PercentileAssessments
from elicit_widgets.stats.correction_methods import build_leave_one_out_indices
from elicit_widgets.stats.predictive_correction import (
    CorrectionCoefficients,
    apply_correction,
    compute_seed_error_statistics,
)
from elicit_widgets.stats.scores import compute_pinball_loss
from elicit_widgets.study.values import DEFAULT_LEVELS
from scripts.cross_validation import ConstantsFitter, FixedConstants, compute_smooth_coverage
from scripts.populations import (
    PROFESSIONAL_PANELS,
    Sample,
    load_real_samples,
    reduce_to_three_levels,
    simulate_sample,
)

# Each population's weight, and the weight of its coverage relative to its loss.
# Superforecasters and epidemic forecasters have adequate coverage without that term.
OBJECTIVE_WEIGHTS = {
    PROFESSIONAL_PANELS: (0.5, 1.35),
    "Public forecasters, linear": (0.15, 3.2),
    "Public forecasters, log": (0.15, 2.5),
    "Superforecasters, linear": (0.1, 0.0),
    "Superforecasters, log": (0.4, 0.0),
    "Epidemic forecasters, linear": (0.025, 0.0),
    "Epidemic forecasters, log": (0.025, 0.0),
}
WIDENING_PENALTY = 5
_RIDGE = 4e-4


class Simulation(NamedTuple):
    """Experts whose ranges are `width` times the calibrated one, for truths equal to `offset`."""

    width: float
    offset: float
    min_widening: float
    max_widening: float


SIMULATIONS = {
    "Simulated, calibrated": Simulation(1, 0, 1.1, 1.3),
    "Simulated, calibrated, far from zero": Simulation(1, 500, 1.1, 1.3),
    "Simulated, three times too wide": Simulation(3, 0, 0.33, 0.9),
}


def _simulate_samples() -> Iterator[Sample]:
    for population, simulation in SIMULATIONS.items():
        for seed in range(8):
            sample = simulate_sample(
                population, simulation.width, expert_count=10, seed_count=16, seed=seed
            )
            seeds = replace(
                sample.seeds,
                values=sample.seeds.values + simulation.offset,
                truths=sample.seeds.truths + simulation.offset,
                signed=sample.seeds.signed & (simulation.offset == 0),
            )
            yield sample._replace(seeds=seeds)


class ExpertSeeds(NamedTuple):
    """One expert's seed answers, with each seed's truth, panel range and question id."""

    sample: Sample
    assessments: PercentileAssessments
    truths: Array
    spans: Array
    question_ids: Array


def _split_by_expert(sample: Sample) -> Iterator[ExpertSeeds]:
    seeds = reduce_to_three_levels(sample.seeds)
    limits = np.where(seeds.log[:, None], [-np.inf, np.inf], seeds.bounds)
    for values, is_answered in zip(seeds.values.swapaxes(0, 1), seeds.answered_mask.T, strict=True):
        assessments = PercentileAssessments(
            values, DEFAULT_LEVELS, seeds.log, limits, seeds.signed
        )[is_answered]
        spans = seeds.stated_range_widths[is_answered, 0]
        yield ExpertSeeds(
            sample, assessments, seeds.truths[is_answered], spans, sample.question_ids[is_answered]
        )


class CorrectionFitter(ConstantsFitter):
    """Fits the predictive correction's constants to real and simulated experts."""

    initial_constants = CorrectionCoefficients(
        *[0.0] * len(CorrectionCoefficients._fields)
    )._replace(base=1, size=1, misses=1, share=-0.5, shift=1)

    def __init__(self, samples: list[Sample]) -> None:
        samples = [*samples, *_simulate_samples()]
        self.experts = experts = [
            expert for sample in samples for expert in _split_by_expert(sample)
        ]
        self.populations = np.array([expert.sample.population for expert in experts])
        sizes = [len(expert.truths) for expert in experts]
        self.expert_indices = np.repeat(np.arange(len(experts)), sizes)
        self._expert_masks = {name: self.populations == name for name in self.populations}
        self.group_ids = np.repeat([expert.sample.group_id for expert in experts], sizes)
        self.question_ids, self.truths, self.spans = (
            np.concatenate([getattr(expert, name) for expert in experts])
            for name in ("question_ids", "truths", "spans")
        )
        values, log, limits, signed = (
            np.concatenate([getattr(expert.assessments, name) for expert in experts])
            for name in ("values", "log", "limits", "signed")
        )
        self.assessments = PercentileAssessments(values, DEFAULT_LEVELS, log, limits, signed)
        self.summaries = self.summarize_other_seeds()
        self._stated_losses = compute_pinball_loss(values, self.truths, DEFAULT_LEVELS)
        self._row_masks = {
            name: members[self.expert_indices] for name, members in self._expert_masks.items()
        }

    def summarize_other_seeds(self, seed_count: int | None = None, seed: int = 0) -> Array:
        """For each row, summarize up to `seed_count` of that expert's other seeds, or all."""
        random, summaries = np.random.default_rng(seed), []
        for expert in self.experts:
            indices = random.permuted(build_leave_one_out_indices(len(expert.truths)), axis=1)[
                :, :seed_count
            ]
            summaries.append(
                compute_seed_error_statistics(expert.assessments[indices], expert.truths[indices])
            )
        return np.concatenate(summaries)

    def predict_percentiles(self, constants: CorrectionCoefficients) -> Array:
        return apply_correction(self.summaries, self.assessments, constants).values

    def create_predictor(self, rows: Array) -> Callable[[CorrectionCoefficients], Array]:
        """Return a prediction function that corrects only `rows` and the simulated experts."""
        rows = rows | np.any([self._row_masks[name] for name in SIMULATIONS], axis=0)
        summaries = np.asfortranarray(self.summaries[rows])
        assessments = self.assessments.take(np.flatnonzero(rows))

        def predict_rows(constants: CorrectionCoefficients) -> Array:
            percentiles = self.assessments.values.copy()
            percentiles[rows] = apply_correction(summaries, assessments, constants).values
            return percentiles

        return predict_rows

    def fit(self, fixed: FixedConstants, rows: Array) -> CorrectionCoefficients:
        """Fit to `rows` by SLSQP. L-BFGS stops early in the valley that the two widths make."""
        predict = self.create_predictor(rows)

        def compute_objective(values: Array) -> float:
            constants = CorrectionCoefficients(*values)._replace(**fixed)
            return self.compute_cost(predict(constants), rows) + _RIDGE * values @ values

        options = {"eps": 1e-3, "ftol": 2e-6, "maxiter": 60}
        result = minimize(
            compute_objective, self.initial_constants, method="SLSQP", options=options
        )
        return CorrectionCoefficients(*result.x.tolist())._replace(**fixed)

    def compute_log_losses(self, percentiles: Array, rows: Array) -> Array:
        """Return each expert's log loss relative to no correction, or NaN if they have no
        `rows`.
        """
        corrected, uncorrected = (
            np.bincount(self.expert_indices, rows * losses / self.spans)
            for losses in (
                compute_pinball_loss(percentiles, self.truths, DEFAULT_LEVELS),
                self._stated_losses,
            )
        )
        with np.errstate(invalid="ignore"):
            return np.log(corrected / uncorrected)

    def compute_mean_widening(self, percentiles: Array, population: str) -> float:
        """Return the geometric mean ratio of corrected to stated interval width in `population`."""
        mask = self._row_masks[population]
        ratios = np.ptp(percentiles[mask], axis=1) / np.ptp(self.assessments.values[mask], axis=1)
        return float(np.exp(np.log(ratios).mean()))

    def compute_cost(self, percentiles: Array, rows: Array) -> float:
        losses, coverage = (
            self.compute_log_losses(percentiles, rows),
            compute_smooth_coverage(percentiles, self.truths),
        )
        total = 0.0
        for population, (weight, coverage_weight) in OBJECTIVE_WEIGHTS.items():
            if (mask := rows & self._row_masks[population]).any():
                loss = np.nanmean(losses[self._expert_masks[population]])
                total += weight * (loss - coverage_weight * coverage[mask].mean())
        for population, simulation in SIMULATIONS.items():
            widening = self.compute_mean_widening(percentiles, population)
            allowed = np.clip(widening, simulation.min_widening, simulation.max_widening)
            total += WIDENING_PENALTY * np.log(widening / allowed) ** 2
        return total

    def summarize_populations(self, percentiles: Array) -> dict[str, tuple[float, float, float]]:
        """Return each real population's coverage, loss, and fraction whose loss more than
        doubles.
        """
        is_covered = (percentiles[:, 0] <= self.truths) & (self.truths <= percentiles[:, -1])
        losses = self.compute_log_losses(percentiles, np.ones(len(is_covered), dtype=bool))
        metrics = {}
        for population in OBJECTIVE_WEIGHTS:
            members = self._expert_masks[population]
            coverage, member_losses = (
                is_covered[members[self.expert_indices]].mean(),
                losses[members],
            )
            metrics[population] = (
                coverage,
                np.exp(member_losses.mean()),
                np.mean(member_losses > np.log(2)),
            )
        return metrics


if __name__ == "__main__":
    fitting = CorrectionFitter(load_real_samples(sys.argv[1]))
    fitted = fitting.fit({}, np.ones(len(fitting.group_ids), dtype=bool))
    print(f"CONSTANTS = {CorrectionCoefficients(*np.round(fitted, 2).tolist())}")

"""Hold-out validation of the correction methods (Prava, sections 3.4.3 and 4.3.1.3)."""

from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from elicit_widgets.analysis.correction.seed_record import (
    ExpertSeedAnswers,
    get_uncorrected_seed_percentiles,
)
from elicit_widgets.analysis.panel import PercentilePanel
from elicit_widgets.analysis.progress import Progress, iterate_slices_with_progress
from elicit_widgets.array_types import Array
from elicit_widgets.errors import InputError, validate_count
from elicit_widgets.stats.assessments import PercentileAssessments
from elicit_widgets.stats.correction_methods import METHODS
from elicit_widgets.stats.pp_plot import compute_pp_rmse
from elicit_widgets.stats.scores import compute_pinball_loss
from elicit_widgets.study.argument_checks import with_argument_validation
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.study.study import Study

METHOD_NAMES = ("uncorrected", *METHODS)
METRICS = ["rmse", "tail_error", "coverage", "loss", "solved"]
MIN_SEED_COUNT = 6  # three to fit and three to test


class ExpertHoldOutData(NamedTuple):
    """An expert's seed answers at three levels, the truths, and the panel's range on each seed."""

    assessments: PercentileAssessments
    truths: Array
    spans: Array


def build_hold_out_data(
    state: StudyState, round: int | None = None
) -> dict[str, ExpertHoldOutData]:
    """Return the `ExpertHoldOutData` of each expert in the panel, by expert id."""
    panel = PercentilePanel.from_state(state, state.settings, round)
    spans = dict(
        zip(panel.seed_ids, panel.model.seed_submodel.stated_range_widths[:, 0], strict=True)
    )
    seed_records = {}
    for expert in panel.experts:
        values = get_uncorrected_seed_percentiles(state, expert, round)
        seeds = ExpertSeedAnswers.from_percentiles(
            state, {key: values[key] for key in values if key in spans}
        )
        widths = np.array([spans[question.id] for question in seeds.questions])
        seed_records[expert] = ExpertHoldOutData(
            seeds.assessments.keep_median_and_outer_levels(), seeds.truths, widths
        )
    return seed_records


def generate_half_splits(n: int, splits: int, seed: int) -> tuple[Array, Array]:
    """Return the training and test indices of `splits` random halvings of `n` items."""
    order = np.random.default_rng(seed).random((splits, n)).argsort(1)
    return order[:, : (n + 1) // 2], order[:, (n + 1) // 2 :]


def _compute_hold_out_metrics(record: ExpertHoldOutData, splits: int, seed: int) -> Array:
    """Return the `METRICS` of every method on `record`, indexed by (method, metric, split)."""
    train, test = generate_half_splits(len(record.truths), splits, seed)
    answers, truths, spans = record.assessments.take(test), record.truths[test], record.spans[test]
    seeds, train_truths = record.assessments.take(train), record.truths[train]
    expected = test.shape[1] * np.array([[answers.levels[0]], [1 - answers.levels[-1]]])
    uncorrected = answers.to_binormal().cdf(truths)

    def compute_metrics(
        answers: PercentileAssessments, probabilities: Array, solved: Array
    ) -> list[Array]:
        tails = np.stack([truths < answers.values[..., 0], truths > answers.values[..., -1]]).sum(
            -1
        )
        loss = (compute_pinball_loss(answers.values, truths, answers.levels) / spans).sum(-1)
        coverage = 1 - tails.sum(0) / test.shape[1]
        return [
            compute_pp_rmse(probabilities),
            ((tails - expected) ** 2).sum(0),
            coverage,
            loss,
            solved,
        ]

    rows = [compute_metrics(answers, uncorrected, np.ones(splits))]
    for method in METHODS.values():
        corrected, solved = method.fit_and_correct(seeds, train_truths, answers)
        probabilities = np.where(
            solved[:, None], method.compute_cdf_at_truths(corrected, truths), uncorrected
        )
        rows.append(compute_metrics(corrected, probabilities, solved))
    return np.array(rows)


def _compute_sign_test_p_value(wins: Array, losses: Array) -> Array:
    """Return the probability of at least `wins` wins if wins and losses are equally likely."""
    threshold = np.maximum(wins - 1, 0)
    p_values = bdtrc(threshold, wins + losses, 0.5)
    return np.where(wins > 0, p_values, 1.0)


@dataclass(frozen=True)
class HoldOutResult:
    """The result of `hold_out`. Where a method has no solution, the answers stay uncorrected."""

    experts: list[str]
    metrics: Array  # (expert, method, metric, split)

    @cached_property
    def by_expert(self) -> pd.DataFrame:
        """The mean metrics over the splits, by (expert, method).

        `rmse` is the thesis's index 3, and `loss` is relative to the uncorrected answers.
        """
        index = pd.MultiIndex.from_product([self.experts, METHOD_NAMES], names=["expert", "method"])
        means = pd.DataFrame(self.metrics.mean(-1).reshape(len(index), -1), index, METRICS)
        uncorrected = means["loss"].xs("uncorrected", level="method")
        return means.assign(loss=means["loss"].div(uncorrected, level="expert"))

    @cached_property
    def summary(self) -> pd.DataFrame:
        """By method, the means over the experts (geometric for `loss`) and how many get a lower
        RMSE.
        """
        table = self.by_expert.assign(loss=np.log(self.by_expert["loss"]))
        table = table.groupby("method", sort=False).mean()
        rmse = self.metrics[:, :, METRICS.index("rmse")].mean(-1)
        better, worse = (rmse < rmse[:, :1]).sum(0), (rmse > rmse[:, :1]).sum(0)
        return table.assign(
            loss=np.exp(table["loss"]), improved=better, p=_compute_sign_test_p_value(better, worse)
        )

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """The number of splits in which each method beats each other one, with binomial p-values.

        Methods are compared on tail error (the thesis's index 1) and RMSE (index 2). The splits
        overlap, so the p-values are too small.
        """
        pairs = list(permutations(range(len(METHOD_NAMES)), 2))
        first, second = np.transpose(pairs)
        wins = (self.metrics[:, :, None, :2] < self.metrics[:, None, :, :2] - 1e-12).sum(-1)
        won, lost = wins[:, first, second].reshape(-1, 2), wins[:, second, first].reshape(-1, 2)
        p_values = _compute_sign_test_p_value(won, lost)
        keys = [
            (expert, METHOD_NAMES[a], METHOD_NAMES[b]) for expert in self.experts for a, b in pairs
        ]
        index = pd.MultiIndex.from_tuples(keys, names=["expert", "method", "against"])
        tails = {"tail_wins": won[:, 1], "tail_p": p_values[:, 1]}
        rmse = {"rmse_wins": won[:, 0], "rmse_p": p_values[:, 0]}
        return pd.DataFrame(tails | rmse, index).sort_index()

    def __repr__(self) -> str:
        return repr(self.summary)


def run_hold_out(
    seed_records: dict[str, ExpertHoldOutData],
    splits: int = 1000,
    seed: int = 0,
    progress: Progress = False,
) -> HoldOutResult:
    """Run `hold_out` on the experts in `seed_records` who have `MIN_SEED_COUNT` answers or more."""
    validate_count("splits", splits, 20_000)
    experts = [
        expert_id
        for expert_id, record in seed_records.items()
        if len(record.truths) >= MIN_SEED_COUNT
    ]
    if not experts:
        raise InputError(f"A hold-out analysis needs an expert with {MIN_SEED_COUNT} seed answers.")
    parts = iterate_slices_with_progress(len(experts), 1, progress)
    return HoldOutResult(
        experts,
        np.array(
            [_compute_hold_out_metrics(seed_records[experts[p.start]], splits, seed) for p in parts]
        ),
    )


@with_argument_validation
def hold_out(
    study: Study,
    expert: str | None = None,
    *,
    splits: int = 1000,
    seed: int = 0,
    round: int | None = None,
    progress: Progress = True,
) -> HoldOutResult:
    """Fit every correction method to a random half of the seeds and evaluate it on the other half.

    Args:
        study: The study whose seed answers are used.
        expert: An expert id. Defaults to all experts who answered six seeds or more.
        splits: The number of random splits.
        seed: The random seed for the splits.
        round: The round to analyse. Defaults to the latest.
        progress: Whether a long run shows a progress bar, or a callback for the fraction done.

    Returns:
        A result with the DataFrames `summary`, `by_expert` and `comparisons`.

    References:
        V. R. Prava, doctoral thesis, Johns Hopkins University, sections 3.4.3 and 4.3.1.3.

    Examples:
        >>> import elicit_widgets as ew
        >>> summary = ew.hold_out(ew.space_debris()).summary
        >>> summary.rmse[["uncorrected", "binormal"]].round(1).tolist()
        [0.3, 0.2]
    """
    state = study.get_current_state()
    seed_records = build_hold_out_data(state, round)
    if expert is not None:
        state.validate_expert_exists(expert)
        seed_records = {
            expert_id: record for expert_id, record in seed_records.items() if expert_id == expert
        }
    return run_hold_out(seed_records, splits, seed, progress)

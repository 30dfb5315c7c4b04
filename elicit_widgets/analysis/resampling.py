"""Robustness analysis and cross-validation of the pools, on subsets of seeds or experts."""

import math
from itertools import combinations

import numpy as np
import pandas as pd

from elicit_widgets.analysis.panel import PercentilePanel
from elicit_widgets.analysis.pools import POOLING_METHODS, get_comparison_pool_settings
from elicit_widgets.analysis.progress import Progress, iterate_slices_with_progress
from elicit_widgets.array_types import Array
from elicit_widgets.errors import InputError, validate_choice, validate_count
from elicit_widgets.stats import scores
from elicit_widgets.stats.classical import SeedSubsetScorer
from elicit_widgets.stats.mixture import CHUNK_SIZE
from elicit_widgets.study.argument_checks import with_argument_validation
from elicit_widgets.study.settings import Alpha, Overshoot, Weights
from elicit_widgets.study.study import Study

MAX_CASES = 1_000_000
_TYPICAL_MAX_DISTINCT_SCORES = 80  # calibration scores in a large panel


def _build_masks_from_indices(groups: list[tuple[int, ...]], size: int) -> Array:
    """Return a row of length `size` per group, with 1 at the group's indices and 0 elsewhere."""
    masks = np.zeros((len(groups), size))
    masks.put([row * size + index for row, group in enumerate(groups) for index in group], 1)
    return masks


def _compute_batch_size(panel: PercentilePanel) -> int:
    """Return the number of seed subsets of `panel` to evaluate at once, to limit memory use."""
    expert_count = len(panel.experts)
    return max(
        1,
        16
        * CHUNK_SIZE
        // (len(panel.seed_ids) * expert_count * min(expert_count, _TYPICAL_MAX_DISTINCT_SCORES)),
    )


def build_robustness_table(
    panel: PercentilePanel,
    leave_out: str,
    up_to: int,
    weights: Weights,
    alpha: Alpha,
    progress: Progress,
) -> pd.DataFrame:
    """Score the pool with each set of at most `up_to` seeds or experts left out, a row per set."""
    validate_choice("leave_out", leave_out, ("questions", "experts"))
    candidates = panel.seed_ids if leave_out == "questions" else panel.experts
    if len(candidates) < 2 or not panel.seed_ids:
        raise InputError(f"Leaving out {leave_out} needs two of them, and answered seeds.")
    validate_count("up_to", up_to, MAX_CASES)
    method, user_weights = panel.resolve_pooling_method(weights)
    sizes = range(min(int(up_to) + 1, len(candidates)))
    if (case_count := sum(math.comb(len(candidates), size) for size in sizes)) > MAX_CASES:
        raise InputError(
            f"That makes {case_count:,} cases. The limit is {MAX_CASES:,}: lower up_to."
        )
    groups = [group for size in sizes for group in combinations(range(len(candidates)), size)]
    seeds, scores = panel.model.seed_submodel, np.full((3, case_count), np.nan)
    for part in iterate_slices_with_progress(
        case_count, _compute_batch_size(panel) if leave_out == "questions" else 1, progress
    ):
        masks = 1 - _build_masks_from_indices(groups[part], len(candidates))
        if leave_out == "questions":
            pools = method(SeedSubsetScorer(seeds, masks), alpha, user_weights)
        else:
            # The intrinsic ranges change with the panel, so nothing is shared between cases.
            included = masks[0] > 0
            pools = method(
                SeedSubsetScorer(seeds.select_experts(included)),
                alpha,
                None if user_weights is None else user_weights[included],
            )
        scores[:, part] = (
            pools.in_sample_scores.calibration,
            pools.in_sample_scores.information,
            pools.alphas,
        )
    ids = [group for size in sizes for group in combinations(candidates, size)]
    calibration, information, alphas = scores
    columns = {
        "calibration": calibration,
        "information": information,
        "combined": calibration * information,
        "alpha": alphas,
        "ids": np.fromiter(ids, object, case_count),
    }
    labels = np.array([", ".join(group) or "(none)" for group in ids], dtype=object)
    index = pd.Index(labels, dtype=object, copy=False, name="left_out")
    return pd.DataFrame(columns, index, copy=False)


@with_argument_validation
def robustness(
    study: Study,
    leave_out: str = "questions",
    up_to: int = 1,
    weights: Weights | None = None,
    alpha: Alpha | None = None,
    *,
    overshoot: Overshoot | None = None,
    power: float | None = None,
    round: int | None = None,
    progress: Progress = True,
) -> pd.DataFrame:
    """Score the pool with some seeds or experts left out, as if the study never had them.

    Args:
        study: The study to pool.
        leave_out: "questions" or "experts".
        up_to: The maximum number left out at a time.
        weights, alpha, overshoot, power, round: The settings of `pool`.
        progress: Whether a long run shows a progress bar, or a callback for the fraction done.

    Returns:
        A row per case. The first leaves out nothing. Scores are NaN where no expert has weight.

    Examples:
        >>> import elicit_widgets as ew
        >>> table = ew.robustness(ew.simulated_workshop(experts=4), "experts", weights="equal")
        >>> len(table), table.index[0]
        (5, '(none)')
    """
    state = study.get_current_state()
    settings = state.settings.with_changes(
        weights=weights, alpha=alpha, overshoot=overshoot, power=power
    )
    # The default pool depends on the size of the whole panel, which the seeds alone do not give.
    seeds_only = leave_out == "questions" and bool(settings.weights_chosen)
    panel = PercentilePanel.from_state(state, settings, round, seeds_only=seeds_only)
    weights = settings.resolve_weights_argument(panel.widely_answered_seed_count)
    return build_robustness_table(panel, leave_out, up_to, weights, settings.alpha, progress)


def _build_training_masks(seed_count: int, train_size: int, splits: int, seed: int) -> Array:
    """Return a mask for every subset of `train_size` seeds, or `splits` random ones if too many."""
    if math.comb(seed_count, train_size) <= max(splits, seed_count):
        return _build_masks_from_indices(
            list(combinations(range(seed_count), train_size)), seed_count
        )
    ranks = np.random.default_rng(seed).random((splits, seed_count)).argsort(1)
    return np.where(ranks < train_size, 1.0, 0.0)


def cross_validate_panel(
    panel: PercentilePanel,
    train: int | None = None,
    splits: int = 500,
    seed: int = 0,
    progress: Progress = False,
) -> pd.DataFrame:
    """Score each pooling method on held-out seeds after training on `train` others.

    The table has a row per method. `splits` limits the number of training sets.
    """
    seeds = panel.model.seed_submodel
    if (n := len(seeds.truths)) < 2:
        raise InputError("Cross-validation needs at least two answered seed questions.")
    train = n - 1 if train is None else train
    validate_count("train", train, n - 1)
    validate_count("splits", splits, 100_000)
    masks = _build_training_masks(n, int(train), int(splits), seed)

    compared = get_comparison_pool_settings()
    sums = np.zeros((len(compared), 3 + len(seeds.bin_probabilities)))
    for part in iterate_slices_with_progress(len(masks), _compute_batch_size(panel), progress):
        scorer, hidden = SeedSubsetScorer(seeds, masks[part]), masks[part] == 0
        for total, (name, alpha) in zip(sums, compared.values(), strict=True):
            pooled = np.full((*hidden.shape, len(seeds.levels)), np.nan)
            pooled[hidden] = POOLING_METHODS[name](scorer, alpha).predict_held_out_seeds()
            pooled, truths = pooled.swapaxes(0, 1), seeds.truths[:, None]
            is_covered = (pooled[..., 0] <= truths) & (truths <= pooled[..., -1])
            metrics = np.dstack([
                is_covered, seeds.compute_scaled_pinball_losses(pooled),
                seeds.without_truths.compute_information(pooled),
                *seeds.one_hot_encode_truth_bins(pooled),
            ])  # fmt: skip
            total += metrics[hidden.T].sum(0)
    coverage, loss, information = sums[:, :3].T / (masks == 0).sum()
    calibration = scores.compute_calibration_score(
        sums[:, 3:], seeds.bin_probabilities, n * seeds.power
    )
    columns = {
        "coverage": coverage,
        "loss": loss / loss[0],
        "calibration": calibration,
        "information": information,
        "combined": calibration * information,
    }
    return pd.DataFrame(columns, pd.Index(list(compared), name="weights"))


@with_argument_validation
def cross_validate(
    study: Study,
    train: int | None = None,
    *,
    splits: int = 500,
    seed: int = 0,
    overshoot: Overshoot | None = None,
    power: float | None = None,
    round: int | None = None,
    progress: Progress = True,
) -> pd.DataFrame:
    """Compare the pooling methods on seed questions that are held out from their training.

    Args:
        study: The study to pool.
        train: The number of training seeds. Defaults to all but one.
        splits: The number of random training sets, if there are more combinations than this.
        seed: The random seed for the training sets.
        overshoot, power, round: The settings of `pool`.
        progress: Whether a long run shows a progress bar, or a callback for the fraction done.

    Returns:
        A row per pool. `loss` is the pinball loss relative to equal weights.

    Examples:
        >>> import elicit_widgets as ew
        >>> ew.cross_validate(ew.simulated_workshop()).loc["equal", "loss"].item()
        1.0
    """
    state = study.get_current_state()
    settings = state.settings.with_changes(overshoot=overshoot, power=power)
    return cross_validate_panel(
        PercentilePanel.from_state(state, settings, round), train, splits, seed, progress
    )

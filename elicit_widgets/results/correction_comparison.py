"""Leave-one-out comparison of the corrected answers with the original ones."""

import numpy as np

from elicit_widgets.array_types import Array
from elicit_widgets.errors import InputError
from elicit_widgets.formatting import format_count
from elicit_widgets.results.results import StudyResults
from elicit_widgets.results.validation import EvaluationReport
from elicit_widgets.stats.classical import ClassicalModel
from elicit_widgets.stats.correction_methods import METHODS

_MIN_LOSS_CHANGE = 0.03  # a smaller relative change is reported as little difference


def _compute_coverage_and_loss(seeds: ClassicalModel, percentiles: Array) -> tuple[float, Array]:
    """Return the coverage of `percentiles` (seed, column, level) and each column's pinball loss."""
    truths = seeds.truths[:, None]
    is_covered = (percentiles[..., 0] <= truths) & (truths <= percentiles[..., -1])
    answered = ~np.isnan(percentiles[..., 0])
    losses: Array = np.nansum(seeds.compute_scaled_pinball_losses(percentiles), axis=0)[
        answered.any(0)
    ]
    return float(is_covered[answered].mean()), losses


def _describe_loss_ratio(ratio: float) -> str:
    if abs(ratio - 1) < _MIN_LOSS_CHANGE:
        return "made little difference to"
    return "helped" if ratio < 1 else "harmed"


def evaluate_correction(results: StudyResults) -> EvaluationReport:
    """Compare coverage and loss before and after correction, for the experts and for the pool."""
    original, corrected = results.panel, results.corrected_panel
    if len(original.seed_ids) < 2:
        raise InputError("Only with two answered seed questions can a correction be checked.")
    seeds = original.model.seed_submodel
    subjects = {
        "the experts": (seeds.values, corrected.model.seed_submodel.values),
        "the pool": (
            results.predict_held_out_seeds(original)[:, None],
            results.predict_held_out_seeds(corrected)[:, None],
        ),
    }
    rows = [["Truths caught", "As stated", "Corrected", "Loss, against 1 as stated"]]
    effects = []
    for subject, (before, after) in subjects.items():
        (old_coverage, old), (new_coverage, new) = (
            _compute_coverage_and_loss(seeds, before),
            _compute_coverage_and_loss(seeds, after),
        )
        loss = float(np.exp(np.log(new / old).mean()))
        rows.append([f"By {subject}", f"{old_coverage:.0%}", f"{new_coverage:.0%}", f"{loss:.2f}"])
        effects.append(f"{_describe_loss_ratio(loss)} {subject}")
    levels = results.state.levels
    sentence = (
        f"With each of {format_count(len(original.seed_ids), 'seed')} hidden in turn, the "
        f"{METHODS[results.settings.method].title} correction {effects[0]}, and {effects[1]} "
        f"({results.pool.title.lower()}). Ranges should catch {levels[-1] - levels[0]:.0%} of the "
        "truths, and a lower loss is better. Small differences can be chance."
    )
    return EvaluationReport(sentence, [], rows)

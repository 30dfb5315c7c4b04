"""Tables of the panel's scores on events and intervals, and of its pooled probabilities."""

import numpy as np

from elicit_widgets.analysis.recalibration import format_factor
from elicit_widgets.formatting import (
    MISSING,
    Table,
    format_count,
    format_list,
    format_percent,
    format_probability,
)
from elicit_widgets.results.recalibration import describe_equal_weight_default
from elicit_widgets.results.results import StudyResults
from elicit_widgets.stats import event_forecasts
from elicit_widgets.study.question import Question

_HEADINGS = {
    "brier": "Brier score",
    "log_score": "Log score",
    "calibration": "Calibration",
    "resolution": "Resolution",
    "rps": "Ranked probability score",
}
SCORES_EXPLANATION = (
    "A Brier score of 0 is perfect, and saying 50% every time scores 0.25. Calibration is the part "
    "that is due to chances that were too sure or not sure enough, and resolution is "
    "what was gained by telling the cases apart. Lower is better for all but resolution."
)


def build_probability_score_table(results: StudyResults) -> Table:
    """Return the experts' scores on event and interval seeds, best first, or [] without any."""
    if not len(results.probability_panel.seed_losses):
        return []
    scores = results.probability_panel.build_expert_score_table().assign(
        weight=results.probability_pool.weights
    )
    columns = [column for column in _HEADINGS if scores[column].notna().any()]
    rows = [["Chances", *(_HEADINGS[column] for column in columns), "Seeds", "Weight"]]
    for expert, row in scores.sort_values(["brier", "rps"]).iterrows():
        cells = [MISSING if np.isnan(row[column]) else f"{row[column]:.3f}" for column in columns]
        rows.append(
            [str(expert), *cells, f"{row.seeds + row.interval_seeds:.0f}", f"{row.weight:.1%}"]
        )
    return rows


def describe_event_pooling(results: StudyResults) -> str:
    """Describe how the events are pooled, or return "" if no event is answered."""
    pool = results.probability_pool
    if not pool.panel.events:
        return ""
    if pool.method == "predictive":
        return pool.describe_recalibration()
    text = f"Each event's probability is the {pool.title.lower()} of the experts' probabilities."
    reason = describe_equal_weight_default(
        results, pool.panel.widely_answered_seed_count, "seed event"
    )
    return f"{text} {reason}".strip()


def describe_pool_brier_score(results: StudyResults) -> str:
    """Compare the Brier score of the mean with the pool's leave-one-out score, or return ""."""
    panel, pool = results.probability_panel, results.probability_pool
    if not (seed_count := int(panel.seed_mask.sum())):
        return ""
    forecasts = np.c_[
        pool.predict_held_out_seeds(),
        event_forecasts.compute_weighted_nanmean(panel.forecasts, np.ones(1)),
    ]
    pooled, mean = np.nanmean(
        event_forecasts.compute_brier_scores(panel.outcome_rows, forecasts), axis=0
    )
    text = (
        f"On {format_count(seed_count, 'seed event')}, the plain mean has a Brier score of "
        f"{mean:.3f}."
    )
    if pool.method == "mean":
        return text
    return f"{text} The {pool.title.lower()}, with each hidden from it in turn, has {pooled:.3f}."


def _format_probabilities(event: Question, probabilities: list[float]) -> str:
    outcomes = zip(event.outcomes, probabilities, strict=False)
    labels = (f"{outcome} {format_percent(probability)}" for outcome, probability in outcomes)
    return format_list(labels, 12) or format_probability(probabilities[0])


def build_event_targets_table(results: StudyResults) -> Table:
    """Return each target event's pooled probability, with the mean if the pool recalibrates it."""
    panel, pool = results.probability_panel, results.probability_pool
    is_recalibrated = pool.method == "predictive"
    rows = [["Event", "Question", f"Chance ({pool.title.lower()})", "Experts"]]
    rows[0] += ["Equal weights (mean)", "Odds factor"] if is_recalibrated else []
    for index, event in enumerate(panel.events):
        if event.is_seed:
            continue
        event_rows = panel.outcome_rows.question == index
        pooled, mean, odds_factors = pool.event_comparison.to_numpy()[event_rows].T.tolist()
        expert_count = int((~np.isnan(panel.forecasts[event_rows][0])).sum())
        row = [event.id, event.title or event.text, _format_probabilities(event, pooled)]
        row.append(str(expert_count))
        if is_recalibrated:
            row += [
                _format_probabilities(event, mean),
                " / ".join(map(format_factor, odds_factors)),
            ]
        rows.append(row)
    return rows if rows[1:] else []

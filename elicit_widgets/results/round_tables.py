"""Tables that compare a round with the previous one."""

import numpy as np

from elicit_widgets.formatting import (
    MISSING,
    Table,
    format_list,
    format_percentiles,
    format_probability,
)
from elicit_widgets.results.results import StudyResults


def list_moved_experts(results: StudyResults, question_id: str) -> list[str]:
    """Return the ids of the experts whose answer to `question_id` differs from the last round's."""
    before, after = (
        results.state.list_answers_by_question_then_expert(
            [question_id], results.experts, results.round - offset
        )
        for offset in (1, 0)
    )
    return [
        expert_id
        for expert_id, old, new in zip(results.experts, before, after, strict=True)
        if (old and old.value) != (new and new.value)
    ]


def build_round_review_table(results: StudyResults) -> Table:
    """Return who changed, kept or has not reviewed their answer, for questions of every kind.

    A locked answer cannot be reviewed, so it is not counted.
    """
    if results.round == 1:
        return []
    state, rows = results.state, []
    for question in state.list_included_questions():
        moved_ids = list_moved_experts(results, question.id)
        kept_ids: list[str] = []
        unreviewed_ids: list[str] = []
        for expert_id in results.experts:
            if state.is_answer_reviewed(expert_id, question.id, results.round):
                if expert_id not in moved_ids:
                    kept_ids.append(expert_id)
            elif not state.is_truth_revealed(expert_id, question.id):
                unreviewed_ids.append(expert_id)
        groups = moved_ids, kept_ids, unreviewed_ids
        if any(groups):
            names = (
                format_list(sorted(results.display_names[expert_id] for expert_id in expert_ids))
                for expert_ids in groups
            )
            reviewed = f"{len(moved_ids) + len(kept_ids)} of {sum(map(len, groups))}"
            rows.append([question.label, reviewed, *(text or MISSING for text in names)])
    header = ["Question", f"Reviewed in round {results.round}", "Moved", "Kept", "Not reviewed"]
    return [header, *rows] if rows else []


def build_round_comparison_table(results: StudyResults) -> Table:
    """Return each target's pooled percentiles or probabilities in the previous and this round."""
    cells_by_question = _compare_pooled_percentiles(results) | _compare_pooled_events(results)
    rows = [
        [question.label, *cells, str(len(list_moved_experts(results, question.id)))]
        for question in results.state.list_included_questions()
        if not question.is_seed and (cells := cells_by_question.get(question.id))
    ]
    rounds = (f"Round {index}" for index in (results.round - 1, results.round))
    header = ["Pooled target", *rounds, "Change in width", "Experts who moved"]
    return [header, *rows] if rows else []


def _compare_pooled_percentiles(results: StudyResults) -> dict[str, list[str]]:
    """Return both rounds' pooled percentiles and the change in width, by question id."""
    if not results.has_percentiles or not (before := results.previous_round_pool):
        return {}
    cells = {}
    for question_id in results.pool.percentiles.index.intersection(before.percentiles.index):
        limits = results.state.questions[question_id].limits
        old, new = (pool.percentiles.loc[question_id].to_numpy() for pool in (before, results.pool))
        change = f"{np.ptp(new) / np.ptp(old) - 1:+.0%}" if np.ptp(old) else MISSING
        texts = (" / ".join(format_percentiles(values, limits)) for values in (old, new))
        cells[question_id] = [*texts, change]
    return cells


def _compare_pooled_events(results: StudyResults) -> dict[str, list[str]]:
    """Return both rounds' pooled probabilities, and an empty change in width, by event id."""
    if (before := results.previous_round_probability_pool) is None:
        return {}
    cells = {}
    for event in results.probability_panel.events:
        if event in before.panel.events:
            texts = []
            for pool in (before, results.probability_pool):
                probabilities = pool.event_comparison["pooled"].loc[event.id].tolist()
                shown = probabilities[: len(event.outcomes) or 1]  # "no" follows from "yes"
                texts.append(" / ".join(map(format_probability, shown)))
            cells[event.id] = [*texts, MISSING]
    return cells

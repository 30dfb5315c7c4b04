"""Plots, tables and text that present a class's results on the projector."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from elicit_widgets.analysis.correction.seed_record import build_assessments
from elicit_widgets.analysis.probabilities import get_outcome_probabilities, is_event_question
from elicit_widgets.formatting import Table, format_count, format_number
from elicit_widgets.question_views.event.plots import plot_probabilities
from elicit_widgets.question_views.event_feedback import EventCalibrationFeedback, plot_reliability
from elicit_widgets.results.range_bars import build_range_bars, format_bars_caption
from elicit_widgets.results.recalibration import list_recalibration_notes
from elicit_widgets.stats.assessments import to_analysis_scale
from elicit_widgets.stats.pp_plot import compute_plotting_positions
from elicit_widgets.study.question import Question
from elicit_widgets.training.classroom.record import CalibrationClassResults, get_question_set_name
from elicit_widgets.training.scoring import AnswerScore, build_set_scores_table, compute_mean_points
from elicit_widgets.ui.plot import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, Axis, Plot, PlotSeries

POOL_LABEL = "The pool"
_LEADERBOARD_SIZE = 10
_SET_COLORS = BLUE, ORANGE, GREEN, PURPLE, RED


def plot_revealed_answers(record: CalibrationClassResults, question: Question) -> Plot | None:
    """Plot the members' and the pool's answers to a revealed `question`, or return None."""
    answers = {
        record.nicknames[member]: value for member, value in record.get_answers(question).items()
    }
    pool = (
        {POOL_LABEL: record.pooled_answers[question.id]}
        if question.id in record.pooled_answers
        else {}
    )
    if answers and is_event_question(question):
        probabilities = {
            nickname: get_outcome_probabilities(question, value)
            for nickname, value in answers.items()
        }
        sorted_probabilities = dict(
            sorted(probabilities.items(), key=lambda item: (item[1], item[0]))
        )
        return plot_probabilities(
            question, "The class's answers", pool | sorted_probabilities, POOL_LABEL
        )
    if not answers or not question.kind_definition.gives_percentiles:
        return None
    ranges = {
        nickname: record.state.compute_percentiles(question.id, value)
        for nickname, value in answers.items()
    }
    ranges = pool | dict(sorted(ranges.items(), key=lambda item: (np.median(item[1]), item[0])))
    levels, rows = record.state.levels, np.arange(len(ranges))
    values = to_analysis_scale(list(ranges.values()), question.log)
    truth = float(to_analysis_scale(question.truth, question.log))
    is_pool, is_hit = rows < len(pool), (values[:, 0] <= truth) & (truth <= values[:, -1])
    series = [PlotSeries("line", [truth, truth], [-0.5, len(rows) - 0.5], GREEN, "True value")]
    for label, color, mask in (
        (POOL_LABEL, ORANGE, is_pool),
        ("Contains it", BLUE, is_hit & ~is_pool),
        ("Misses it", RED, ~is_hit & ~is_pool),
    ):
        if mask.any():
            series += build_range_bars(values[mask], rows[mask], levels, color, label)
    axis = Axis.from_question(question, min(values.min(), truth), max(values.max(), truth))
    height = max(14, min(28, 420 // len(rows)))
    caption = format_bars_caption(levels)
    return Plot(
        "The class's answers", axis, Axis.create_row_axis(list(ranges)), series, caption, height
    )


def describe_hit_count(record: CalibrationClassResults, question: Question) -> str:
    results = [
        scores[question.id] for scores in record.member_scores.values() if question.id in scores
    ]
    if not results:
        return ""
    hit_count = sum(result.hit == 1 for result in results)
    if results[0].is_range:
        expected = format_number(sum(result.hit_probability for result in results), 2)
        return (
            f"{hit_count} of {format_count(len(results), 'interval')} contained the true value. "
            f"If everyone were as sure as they should be, about {expected} would."
        )
    summary = f"{hit_count} of {len(results)} thought that the right answer was the most likely."
    if tie_count := sum(result.is_tie for result in results):
        summary += f" {tie_count} had no favourite."
    return summary


def _group_revealed_questions_by_set(record: CalibrationClassResults) -> dict[str, list[Question]]:
    sets: dict[str, list[Question]] = {}
    for question in record.revealed:
        sets.setdefault(get_question_set_name(question), []).append(question)
    return sets


def _select_scores(
    scores: dict[str, AnswerScore], questions: Iterable[Question]
) -> list[AnswerScore]:
    return [scores[question.id] for question in questions if question.id in scores]


def _compute_sorted_pit_values(
    record: CalibrationClassResults, questions: list[Question]
) -> list[float]:
    """Return the sorted values of each member's CDF at the truths of `questions`."""
    probabilities: list[float] = []
    for question in questions:
        if question.kind_definition.gives_percentiles and (answers := record.get_answers(question)):
            values = [
                record.state.compute_percentiles(question.id, value) for value in answers.values()
            ]
            assessments = build_assessments([question] * len(values), values, record.state.levels)
            truths = to_analysis_scale([question.truth] * len(values), question.log)
            probabilities += assessments.to_binormal().cdf(truths).tolist()
    return sorted(probabilities)


def plot_class_calibration(record: CalibrationClassResults) -> Plot | None:
    curves = {
        name: _compute_sorted_pit_values(record, questions)
        for name, questions in _group_revealed_questions_by_set(record).items()
    }
    latest = [(name, curve) for name, curve in curves.items() if curve][-len(_SET_COLORS) :]
    if not latest:
        return None
    series = [
        PlotSeries(
            "line", np.r_[0, compute_plotting_positions(len(curve)), 1], [0, *curve, 1], color, name
        )
        for (name, curve), color in zip(latest, _SET_COLORS, strict=False)
    ]
    return Plot(
        "The class's calibration curve",
        Axis.create_percent_axis("Share of the answers"),
        Axis.create_percent_axis("Where the true value fell"),
        [PlotSeries("dashed", [0, 1], [0, 1], GREY, "Calibrated"), *series],
        "0% is far below someone's interval, and 100% is far above it. A curve that runs along "
        "the bottom and the top means that the intervals were too narrow.",
    )


def plot_class_reliability(record: CalibrationClassResults) -> Plot | None:
    events = filter(is_event_question, record.revealed)
    answers = [(event, value) for event in events for value in record.get_answers(event).values()]
    if not answers:
        return None
    plot = plot_reliability(
        "The class's probabilities", EventCalibrationFeedback(answers).reliability_bins, "The class"
    )
    # Errors on one question are correlated, so a band that assumes independence is too narrow.
    series = [item for item in plot.series if item.kind != "area"]
    return replace(
        plot,
        series=series,
        caption="On the dashed line, things came true as often as the class said.",
    )


def build_leaderboard(record: CalibrationClassResults) -> Table:
    """Build a table of the top scorers only, so that no member is shown in last position."""
    scores_by_nickname = {
        record.nicknames[member]: scores for member, scores in record.member_scores.items()
    }
    totals = {
        nickname: round(sum(score.points for score in scores.values()))
        for nickname, scores in scores_by_nickname.items()
    }
    rows = [["Leaderboard", "Place", "Points (up to 100 each)", "Answers"]]
    for nickname in sorted(totals, key=lambda nickname: (-totals[nickname], nickname))[
        :_LEADERBOARD_SIZE
    ]:
        rank = 1 + sum(total > totals[nickname] for total in totals.values())
        rows.append(
            [
                nickname,
                str(rank),
                format_number(totals[nickname], 15),
                str(len(scores_by_nickname[nickname])),
            ]
        )
    return rows if totals else []


def describe_pool_performance(record: CalibrationClassResults) -> str:
    """Compare the pool's points with each member's, on the questions that the member answered."""
    pool = record.pool_scores
    if len(record.member_scores) < 2 or not pool:
        return ""
    margins = [
        sum(
            pool[question_id].points - score.points
            for question_id, score in scores.items()
            if question_id in pool
        )
        for scores in record.member_scores.values()
    ]
    total = round(sum(score.points for score in pool.values()))
    summary = (
        f"The pool beat {sum(margin > 1e-9 for margin in margins)} of its {len(margins)} members, "
        f"with "
        f"{format_count(total, 'point')}. It answered each question without seeing that truth."
    )
    return " ".join([summary, *list_recalibration_notes(record.revealed_results)])


def _group_scores_by_set(record: CalibrationClassResults) -> dict[str, list[AnswerScore]]:
    sets = {
        name: [
            score
            for scores in record.member_scores.values()
            for score in _select_scores(scores, questions)
        ]
        for name, questions in _group_revealed_questions_by_set(record).items()
    }
    return {name: results for name, results in sets.items() if results}


def build_class_score_table(record: CalibrationClassResults) -> Table:
    return (
        build_set_scores_table("The whole class", _group_scores_by_set(record))
        if record.member_scores
        else []
    )


def describe_improvement_between_sets(record: CalibrationClassResults) -> str:
    """Describe how many members scored higher in the last set than in the set before it."""
    if len(names := list(_group_scores_by_set(record))[-2:]) < 2:
        return ""
    sets = _group_revealed_questions_by_set(record)
    pairs = [
        [_select_scores(scores, sets[name]) for name in names]
        for scores in record.member_scores.values()
    ]
    gains = [
        compute_mean_points(new) - compute_mean_points(old) for old, new in pairs if old and new
    ]
    if not gains:
        return ""
    return (
        f"{sum(gain > 0 for gain in gains)} of {len(gains)} scored more in {names[1]} than in "
        f"{names[0]}. Sets differ in difficulty, so see whether the hit rate moved toward the "
        "expected rate."
    )

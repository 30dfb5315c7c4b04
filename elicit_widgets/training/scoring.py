"""Points for training and classes: a proper score, where 100 is perfect and 0 is no skill."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit

from elicit_widgets.analysis.probabilities import (
    build_outcome_rows,
    get_outcome_probabilities,
    is_event_question,
)
from elicit_widgets.array_types import Array
from elicit_widgets.formatting import MISSING, Table, format_count
from elicit_widgets.stats.event_forecasts import compute_brier_scores
from elicit_widgets.stats.scores import compute_pinball_loss
from elicit_widgets.study.question import Question
from elicit_widgets.ui.plot import BLUE, GREY, ORANGE, RED, Axis, Plot, PlotSeries

SET_SIZE = 10
POINTS_SCALE = "A perfect answer scores 100, an uninformed one about 0, and a confident miss less."
_DEFAULT_BASELINE_LOSS = 0.3
_LOSS_PER_IQR = 0.45  # expected pinball loss of a Normal's 5th, 50th and 95th percentiles
_LOGIT_MARGIN = 1e-3  # values within this fraction of a bound are clipped


class AnswerScore(NamedTuple):
    """The score of one answer to a seed question.

    Attributes:
        hit: 1 if the range contains the truth or the most probable outcome occurred, otherwise 0.
            Outcomes that tie for most probable share the 1.
        hit_probability: The probability that the answer itself assigned to a hit.
        top_outcome_count: The number of outcomes that tie for most probable.
    """

    hit: float
    hit_probability: float
    points: float
    is_range: bool
    top_outcome_count: int = 1

    @property
    def is_tie(self) -> bool:
        """Whether several outcomes tie for most probable, so that it is neither hit nor miss."""
        return self.top_outcome_count > 1


def is_scorable(question: Question) -> bool:
    return question.is_seed and (
        question.kind_definition.gives_percentiles or is_event_question(question)
    )


def _to_scoring_scale(question: Question, values: Sequence[float]) -> Array:
    """Transform `values` to a scale that depends on neither the answer nor the truth."""
    numbers, (low, high) = np.array(values, dtype=float), question.limits
    if question.log:
        return np.asarray(np.log(numbers))
    if np.isfinite(high - low):
        return np.asarray(
            logit(((numbers - low) / (high - low)).clip(_LOGIT_MARGIN, 1 - _LOGIT_MARGIN))
        )
    return np.asarray(np.arcsinh(numbers))


def estimate_baseline_loss(question: Question, typical_values: Sequence[float]) -> float | None:
    """Estimate the loss of knowing only `typical_values`. Return None if they have no spread."""
    if not typical_values:
        return None
    quartiles = np.quantile(_to_scoring_scale(question, typical_values), [0.25, 0.75])
    return _LOSS_PER_IQR * float(np.ptp(quartiles)) or None


def compute_percentile_points(
    question: Question,
    values: Sequence[float],
    levels: tuple[float, ...],
    baseline_loss: float | None = None,
) -> float:
    """Return the points for `values`: 100 × (1 − pinball loss ÷ `baseline_loss`)."""
    scaled = _to_scoring_scale(question, [*values, question.truth])
    loss = float(compute_pinball_loss(scaled[:-1], scaled[-1:], levels)[0])
    return 100 * (1 - loss / (baseline_loss or _DEFAULT_BASELINE_LOSS))


def score_answer(
    question: Question, value: Any, levels: tuple[float, ...], baseline_loss: float | None
) -> AnswerScore:
    """Score the valid answer `value` to a `question` that satisfies `is_scorable`."""
    if question.kind_definition.gives_percentiles:
        values = question.kind_definition.compute_percentiles(value, question, levels)
        range_hit = float(values[0] <= question.truth <= values[-1])
        points = compute_percentile_points(question, values, levels, baseline_loss)
        return AnswerScore(range_hit, levels[-1] - levels[0], points, is_range=True)
    rows, probabilities = (
        build_outcome_rows([question]),
        np.array(get_outcome_probabilities(question, value)),
    )
    uniform = np.full(len(probabilities), 1 / max(len(probabilities), 2))
    loss, uniform_loss = compute_brier_scores(rows, np.c_[probabilities, uniform])[0].tolist()
    happened = rows.happened
    if not question.outcomes:
        probabilities, happened = (
            np.r_[probabilities, 1 - probabilities],
            np.r_[happened, 1 - happened],
        )
    top_outcomes = happened[probabilities == probabilities.max()]
    return AnswerScore(
        float(top_outcomes.mean()),
        float(probabilities.max()),
        100 * (1 - loss / uniform_loss),
        is_range=False,
        top_outcome_count=len(top_outcomes),
    )


def describe_points(score: AnswerScore) -> str:
    return f"You score {format_count(round(score.points), 'point')}. {POINTS_SCALE}"


def split_into_sets(scores: list[AnswerScore]) -> dict[str, list[AnswerScore]]:
    starts = range(0, len(scores), SET_SIZE)
    return {f"Set {start // SET_SIZE + 1}": scores[start : start + SET_SIZE] for start in starts}


def compute_mean_points(scores: list[AnswerScore]) -> float:
    return sum(score.points for score in scores) / len(scores)


def _format_hit_rate(scores: list[AnswerScore]) -> str:
    """Format the hit count of `scores` beside the expected rate. Ties are not counted."""
    if not (scores := [score for score in scores if not score.is_tie]):
        return MISSING
    hit_count = sum(score.hit == 1 for score in scores)
    expected_rate = np.mean([score.hit_probability for score in scores])
    return (
        f"{hit_count} of {len(scores)} ({hit_count / len(scores):.0%}; "
        f"expected {expected_rate:.0%})"
    )


def _group_scores_by_heading(scores: list[AnswerScore]) -> dict[str, list[AnswerScore]]:
    """Split `scores` into those of intervals and those of events, keyed by what a hit means."""
    return {
        "True value inside the interval": [score for score in scores if score.is_range],
        "Favoured answer was right": [score for score in scores if not score.is_range],
    }


def describe_set_result(set_name: str, scores: list[AnswerScore]) -> str:
    """Describe the hit rates and the mean points of the finished set `set_name`."""
    rates = [
        f"{heading}: {rate}."
        for heading, group in _group_scores_by_heading(scores).items()
        if (rate := _format_hit_rate(group)) != MISSING
    ]
    mean_points = format_count(round(compute_mean_points(scores)), "point")
    return " ".join([f"{set_name} is done, with {mean_points} on average.", *rates])


def build_set_scores_table(title: str, sets: Mapping[str, list[AnswerScore]]) -> Table:
    """Build a table of the hit rates and mean points of each of `sets`."""
    all_scores = [score for scores in sets.values() for score in scores]
    headings = [heading for heading, group in _group_scores_by_heading(all_scores).items() if group]
    rows = [[title, *headings, "Mean points (100 at most)"]]
    for name, scores in sets.items():
        groups = _group_scores_by_heading(scores)
        rates = (_format_hit_rate(groups[heading]) for heading in headings)
        rows.append([name, *rates, str(round(compute_mean_points(scores)))])
    return rows


def plot_answer_scores(scores: list[AnswerScore]) -> Plot:
    hits = np.array([score.hit for score in scores])
    points = np.array([score.points for score in scores])
    x, y = np.arange(1, len(scores) + 1), points.clip(-300)
    is_tie = np.array([score.is_tie for score in scores])
    is_miss = (hits == 0) & ~is_tie
    means = [
        max(-300, compute_mean_points(set_scores))
        for set_scores in split_into_sets(scores).values()
    ]
    starts = np.arange(len(means)) * SET_SIZE
    caption = POINTS_SCALE
    if clipped_count := int((points < -300).sum()):
        caption += f" {format_count(clipped_count, 'score')} below −300 shown at the edge."
    return Plot(
        f"Your points: {round(points.mean())} on average",
        Axis.create_linear_axis("Question", 0, int(starts[-1]) + SET_SIZE),
        Axis.create_linear_axis("Points", min(-100, y.min()), 100),
        [
            PlotSeries.from_segments(
                "line", starts, starts + SET_SIZE, means, ORANGE, "Mean of the set"
            ),
            PlotSeries("circle", x[hits == 1], y[hits == 1], BLUE, "Hit"),
            PlotSeries("diamond", x[is_miss], y[is_miss], RED, "Miss"),
            PlotSeries(
                "circle", x[is_tie], y[is_tie], GREY, "No favourite" if is_tie.any() else ""
            ),
        ],
        caption,
        height=200,
    )

"""Scoring and pooling of the probabilities of events, intervals and dependence questions."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NoReturn, Self

import numpy as np
import pandas as pd

from elicit_widgets.analysis.intervals import IntervalFit
from elicit_widgets.analysis.pandas_types import FloatSeries
from elicit_widgets.analysis.recalibration import format_factor_range, format_seed_count_phrase
from elicit_widgets.array_types import Array
from elicit_widgets.errors import InputError
from elicit_widgets.formatting import format_list, format_percent
from elicit_widgets.stats import event_forecasts
from elicit_widgets.stats.event_forecasts import EventOutcomeRows
from elicit_widgets.study.argument_checks import with_argument_validation
from elicit_widgets.study.kinds.event import EventQuestionKind, order_probabilities_by_outcome
from elicit_widgets.study.kinds.intervals import INTERVAL_LETTERS, IntervalQuestionKind
from elicit_widgets.study.question import Question
from elicit_widgets.study.settings import DEFAULT_POOLING, MIN_SEED_RESPONSE_RATE, AnalysisSettings
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.study.study import Study
from elicit_widgets.study.values import Probabilities

_TITLES = {"predictive": "Predictive pool", "mean": "Mean", "weighted": "Weighted mean"}


def is_event_question(question: Question) -> bool:
    return isinstance(question.kind_definition, EventQuestionKind)


def get_outcome_labels(question: Question) -> Sequence[str]:
    """Return the outcome labels of the event `question`. A yes-or-no event has only its "yes"."""
    assert isinstance(question.kind_definition, EventQuestionKind)
    return question.outcomes or question.kind_definition.boolean_labels[1:]


def build_outcome_rows(questions: Sequence[Question]) -> EventOutcomeRows:
    """Return a row per outcome of `questions`: its question's index and whether it occurred."""
    indices, occurred = [], []
    for index, item in enumerate(questions):
        for outcome in get_outcome_labels(item):
            indices.append(index)
            occurred.append(
                np.nan if item.truth is None else outcome == item.kind_definition.format_truth(item)
            )
    return EventOutcomeRows(np.array(indices, dtype=int), np.array(occurred, dtype=float))


def get_outcome_probabilities(question: Question, value: Any) -> list[float]:
    """Return each outcome's probability in the answer `value`. Named outcomes sum to 1."""
    values = [probability or 0.0 for probability in order_probabilities_by_outcome(value, question)]
    return [probability / sum(values) for probability in values] if question.outcomes else values


def normalize_interval_probabilities(question: Question, value: Probabilities) -> Array:
    """Scale the elementary probabilities in `value` to sum to 1. All are NaN if one is missing."""
    values = np.array(
        [value.get(key) for key in INTERVAL_LETTERS[: len(question.cuts) + 1]], dtype=float
    )
    scaled: Array = values / (values.sum() or np.nan)
    return scaled


def score_interval_answer(question: Question, probabilities: Array) -> Array:
    """Return the ranked probability score. A truth on a cut belongs to the interval above it."""
    return event_forecasts.compute_ranked_probability_score(
        probabilities, bisect_right(question.cuts, question.truth)
    )


@dataclass(frozen=True)
class ProbabilityPanel:
    """The valid answers to event, interval and dependence questions, and the experts who gave any.

    Attributes:
        forecasts: The event probabilities by (outcome row, expert), NaN where there is no answer.
        interval_answers: For each interval question, the answers by expert index.
        concordances: For each dependence question, the probability by expert, NaN if unanswered.
    """

    experts: list[str]
    events: list[Question]
    forecasts: Array
    interval_answers: dict[Question, dict[int, Probabilities]]
    concordances: dict[str, Array]

    @classmethod
    def from_state(
        cls, state: StudyState, round: int | None = None, expert_ids: Iterable[str] | None = None
    ) -> Self:
        """Build the panel for `round` from `expert_ids`, by default all included experts."""
        round_number = state.validate_round_or_get_latest(round)
        included = state.list_included_experts(expert_ids or None)
        questions = [
            item
            for item in state.list_included_questions()
            if not item.kind_definition.gives_percentiles
        ]
        if not questions:
            return cls([], [], np.empty((0, 0)), {}, {})
        answers = {
            question: {
                e: item.value
                for e in included
                if (item := state.get_valid_answer(e, question.id, round_number))
            }
            for question in questions
        }
        experts = [
            expert for expert in included if any(expert in values for values in answers.values())
        ]
        events = [
            question
            for question, values in answers.items()
            if values and is_event_question(question)
        ]
        blocks = [np.empty((0, len(experts)))]
        for event in events:
            values, missing = answers[event], [np.nan] * len(get_outcome_labels(event))
            columns = [
                get_outcome_probabilities(event, values[e]) if e in values else missing
                for e in experts
            ]
            blocks.append(np.transpose(columns))
        interval_answers = {
            question: {
                index: values[expert] for index, expert in enumerate(experts) if expert in values
            }
            for question, values in answers.items()
            if values and isinstance(question.kind_definition, IntervalQuestionKind)
        }
        concordances = {
            question.id: np.array([values.get(expert, (np.nan,))[0] for expert in experts])
            for question, values in answers.items()
            if values and any(question.between)
        }
        return cls(experts, events, np.concatenate(blocks), interval_answers, concordances)

    def copy_without_truths(self) -> Self:
        """Return a copy of the panel with every truth removed."""
        events = [replace(question, truth=None) for question in self.events]
        interval_answers = {
            replace(question, truth=None): answers
            for question, answers in self.interval_answers.items()
        }
        return replace(self, events=events, interval_answers=interval_answers)

    @cached_property
    def outcome_rows(self) -> EventOutcomeRows:
        return build_outcome_rows(self.events)

    @cached_property
    def seed_mask(self) -> Array:
        """A mask of the events that are seeds."""
        return np.array([question.is_seed for question in self.events], dtype=bool)

    @property
    def widely_answered_seed_count(self) -> int:
        """The number of seed events that enough experts answered to be evidence about the panel."""
        is_answered = ~np.isnan(self.seed_losses[: self.seed_mask.sum()])
        return int((is_answered.sum(1) > MIN_SEED_RESPONSE_RATE * len(self.experts)).sum())

    @cached_property
    def interval_scores(self) -> Array:
        """The ranked probability scores, by (interval seed, expert)."""
        seeds = [question for question in self.interval_answers if question.is_seed]
        scores = np.full((len(seeds), len(self.experts)), np.nan)
        for row, question in zip(scores, seeds, strict=True):
            for column, value in self.interval_answers[question].items():
                row[column] = score_interval_answer(
                    question, normalize_interval_probabilities(question, value)
                )
        return scores

    @cached_property
    def seed_losses(self) -> Array:
        """The Brier scores followed by the ranked probability scores, by (seed, expert)."""
        return np.concatenate(
            [
                event_forecasts.compute_brier_scores(self.outcome_rows, self.forecasts)[
                    self.seed_mask
                ],
                self.interval_scores,
            ]
        )

    @cached_property
    def skill_weights(self) -> Array:
        """A weight per expert, which is higher for a lower loss on the seeds."""
        weights: Array = event_forecasts.compute_skill_weights(
            self.seed_losses, np.ones((1, len(self.seed_losses)))
        )[0]
        return weights

    def build_expert_score_table(self) -> pd.DataFrame:
        """Return each expert's mean Brier, log and ranked probability scores on the seeds.

        The table also has the Brier score's three components and the numbers of answered seeds.
        """
        rows, seeds = self.outcome_rows, self.seed_mask
        brier = pd.DataFrame(event_forecasts.compute_brier_scores(rows, self.forecasts)[seeds])
        parts = np.reshape(
            [event_forecasts.decompose_brier_score(rows, column) for column in self.forecasts.T],
            (-1, 3),
        )
        ranked = pd.DataFrame(self.interval_scores)
        columns = {
            "brier": brier.mean(),
            "log_score": pd.DataFrame(
                event_forecasts.compute_log_scores(rows, self.forecasts)[seeds]
            ).mean(),
            **dict(zip(("calibration", "resolution", "uncertainty"), parts.T, strict=True)),
            "seeds": brier.count(),
            "rps": ranked.mean(),
            "interval_seeds": ranked.count(),
        }
        return pd.DataFrame(columns).set_axis(pd.Index(self.experts, name="expert"))


class ProbabilityPool:
    """The panel's pooled probabilities, which `pool` returns for a study with no percentiles.

    Args:
        settings: The settings that select the pooling method, with the number of seed events.
        percentile_weights: The weights from the percentile seeds by expert id, unless all equal.
    """

    def __init__(
        self,
        panel: ProbabilityPanel,
        settings: AnalysisSettings,
        percentile_weights: Mapping[str, float] | None = None,
    ) -> None:
        self.panel, self.event_seed_count = panel, int(panel.seed_mask.sum())
        self.scheme = settings.resolve_pooling_method(panel.widely_answered_seed_count)
        self.is_predictive = self.scheme == DEFAULT_POOLING
        weights = settings.user_weights if self.scheme == "user" else percentile_weights
        seed_count = max(panel.widely_answered_seed_count, len(panel.interval_scores))
        equal_weights = np.ones(len(panel.experts))
        if weights is not None:
            self._weights = np.array([weights.get(expert, 0.0) for expert in panel.experts])
        elif settings.resolve_pooling_method(seed_count) == DEFAULT_POOLING:
            self._weights = panel.skill_weights
        else:
            self._weights = equal_weights
        self._event_weights = equal_weights if self.scheme == "equal" else self._weights
        if self.is_predictive and panel.events:
            all_seeds = np.ones((1, len(panel.events)))
            self._event_weights = event_forecasts.compute_weights_and_evidence(
                panel.outcome_rows, panel.forecasts, all_seeds
            )[0][0]

    def __repr__(self) -> str:
        return f"<Pool: {self.title}>"

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(
            f"The pool has no {name!r}. With no percentile answers, it has only `probabilities`, "
            "`outcome_probabilities`, `event_comparison`, `weights` and `notes`."
        )

    @property
    def method(self) -> Literal["predictive", "mean", "weighted"]:
        """The method that pools the events."""
        if self.is_predictive and self.event_seed_count:
            return "predictive"
        return "weighted" if len(set(self._event_weights)) > 1 else "mean"

    @property
    def is_weighted(self) -> bool:
        """Whether the experts have unequal weights on interval and dependence questions."""
        return bool(np.ptp(self._weights) > 0)

    @property
    def title(self) -> str:
        return _TITLES[self.method]

    @property
    def weights(self) -> FloatSeries:
        """The experts' normalized weights on events or, with no events, on other questions."""
        experts = pd.Index(self.panel.experts, name="expert")
        weights = self._event_weights if self.panel.events else self._weights
        return pd.Series(weights / (weights.sum() or 1), experts, name="weight")

    def _pool_events(self, rows: EventOutcomeRows) -> Array:
        if self.is_predictive:
            return event_forecasts.pool_event_forecasts(rows, self.panel.forecasts)
        return event_forecasts.compute_weighted_nanmean(self.panel.forecasts, self._event_weights)

    @cached_property
    def pooled_event_probabilities(self) -> Array:
        """The pooled probability of each outcome of each event, as a flat array."""
        return self._pool_events(self.panel.outcome_rows)

    @cached_property
    def event_comparison(self) -> pd.DataFrame:
        """By (question, outcome): the `pooled` probability, the `mean`, and their `odds_factor`."""
        pooled, mean = (
            self.pooled_event_probabilities,
            event_forecasts.compute_weighted_nanmean(self.panel.forecasts, np.ones(1)),
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            odds_factor = np.where(pooled == mean, 1, pooled * (1 - mean) / (mean * (1 - pooled)))
        keys = [
            (event.id, name) for event in self.panel.events for name in get_outcome_labels(event)
        ]
        index = pd.MultiIndex.from_tuples(keys, names=["question", "outcome"])
        return pd.DataFrame({"pooled": pooled, "mean": mean, "odds_factor": odds_factor}, index)

    def describe_recalibration(self, events: Sequence[Question] = ()) -> str:
        """Describe the odds factors applied to `events`, or return "" if they are not recalibrated.

        Args:
            events: Defaults to the targets, or to every event if there is no target.
        """
        if self.method != "predictive":
            return ""
        rows = self.event_comparison.loc[
            [event.id for event in events or self._target_events_or_all]
        ]
        evidence = format_seed_count_phrase(self.event_seed_count, "seed event")
        factors = format_factor_range(rows["odds_factor"])
        effect = f"it multiplies the odds of their mean by {factors}"
        if factors == "1":
            effect = "they give no reason to move the mean, so the odds factor is 1"
        return f"The predictive pool recalibrates the experts' probabilities {evidence}: {effect}."

    @property
    def _target_events_or_all(self) -> list[Question]:
        return [event for event in self.panel.events if not event.is_seed] or self.panel.events

    @property
    def notes(self) -> list[str]:
        """A note with the odds factors and the equal-weight means, if the pool recalibrates."""
        if not (summary := self.describe_recalibration()):
            return []
        means = (
            f"{event.id} {' / '.join(map(format_percent, self.event_comparison['mean'][event.id]))}"
            for event in self._target_events_or_all
        )
        return [f"{summary} The equal-weight means are: {format_list(means)}."]

    def predict_held_out_seeds(self) -> Array:
        """Return each event outcome's pooled probability, hiding each seed's truth in turn."""
        rows, pooled = self.panel.outcome_rows, self.pooled_event_probabilities.copy()
        for seed in np.flatnonzero(self.panel.seed_mask):
            mask = rows.question == seed
            pooled[mask] = self._pool_events(
                rows._replace(happened=np.where(mask, np.nan, rows.happened))
            )[mask]
        return pooled

    def pool_interval_probabilities(
        self, question_id: str, fit: IntervalFit | None = None
    ) -> Array:
        """Return the weighted mean of the experts' de-biased probabilities for `question_id`.

        The biases are estimated first, unless `fit` is given.
        """
        question, answers = next(
            item for item in self.panel.interval_answers.items() if item[0].id == question_id
        )
        fit = fit or IntervalFit(answers, len(question.cuts) + 1)
        return event_forecasts.compute_weighted_nanmean(
            fit.estimate.probabilities.T, self._weights[list(answers)]
        )

    @cached_property
    def concordances(self) -> dict[str, float]:
        """The weighted mean probability of each dependence question, by question id."""
        answers = self.panel.concordances
        means = (
            event_forecasts.compute_weighted_nanmean(values[None], self._weights).item()
            for values in answers.values()
        )
        return {key: mean for key, mean in zip(answers, means, strict=True) if not np.isnan(mean)}

    @cached_property
    def probabilities(self) -> FloatSeries:
        """The pooled probability of each yes-or-no event and each statement, by question id."""
        question_ids = [question.id for question in self.panel.events if not question.outcomes]
        index = pd.Index(question_ids, dtype=object, name="question")
        return pd.Series(
            self.pooled_event_probabilities[self.panel.outcome_rows.question_row_counts == 1],
            index,
            name="probability",
        ).dropna()

    @cached_property
    def outcome_probabilities(self) -> FloatSeries:
        """The pooled probabilities of events and elementary intervals, by (question, outcome)."""
        keys = [
            (question.id, outcome)
            for question in self.panel.events
            for outcome in get_outcome_labels(question)
        ]
        keys += [
            (question.id, label)
            for question in self.panel.interval_answers
            for label in INTERVAL_LETTERS[: len(question.cuts) + 1]
        ]
        values = np.concatenate(
            [
                self.pooled_event_probabilities,
                *(
                    self.pool_interval_probabilities(question.id)
                    for question in self.panel.interval_answers
                ),
            ]
        )
        index = pd.MultiIndex.from_tuples(keys, names=["question", "outcome"])
        return pd.Series(values, index, name="probability").dropna()


@with_argument_validation
def score_events(study: Study, *, round: int | None = None) -> pd.DataFrame:
    """Score each expert's probabilities on the events and interval questions that have a truth.

    The Brier score is the mean of (p − y)², where y is 1 if the event occurred and otherwise 0. For
    named outcomes it is half of the sum over the outcomes. It equals calibration − resolution +
    uncertainty. Lower is better, except for resolution.

    Args:
        study: The study to score.
        round: The round to analyse. Defaults to the latest.

    Returns:
        A row per expert. `log_score` is the mean of −ln(probability of the true outcome), and
        `rps` the mean ranked probability score on interval questions. A score with no seeds is NaN.

    References:
        Dimitriadis, Gneiting and Jordan (2021), for the decomposition of the Brier score.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> _ = study.add_question("thaw", kind="event", truth=True)
        >>> _ = study.answer("E1", "thaw", 0.75)
        >>> ew.score_events(study).brier.tolist()
        [0.0625]
    """
    panel = ProbabilityPanel.from_state(study.get_current_state(), round)
    if not panel.experts:
        raise InputError("The study has no finished answers to event or interval questions yet.")
    return panel.build_expert_score_table()

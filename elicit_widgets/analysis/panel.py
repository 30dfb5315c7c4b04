"""A study's percentile answers as labelled arrays, for scoring and pooling."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, compress
from typing import Self

import numpy as np

from elicit_widgets.analysis.point_masses import extend_limits_for_ties, spread_tied_percentiles
from elicit_widgets.analysis.pools import POOLING_METHODS
from elicit_widgets.analysis.pools.base import PoolingMethod
from elicit_widgets.array_types import Array
from elicit_widgets.errors import InputError
from elicit_widgets.formatting import format_count, format_list
from elicit_widgets.stats.assessments import to_analysis_scale
from elicit_widgets.stats.classical import ClassicalModel, SeedSubsetScorer
from elicit_widgets.study.kinds.histogram import OPEN_BIN_WIDTH_RATIO
from elicit_widgets.study.kinds.percentiles import find_percentile_validation_error
from elicit_widgets.study.question import Question
from elicit_widgets.study.settings import MIN_SEED_RESPONSE_RATE, AnalysisSettings, Weights
from elicit_widgets.study.state.state import StudyState


class NoPercentilesError(InputError):
    """Raised when a study has no valid percentile answers to analyse."""

    pass


def _read_percentiles(
    state: StudyState, question: Question, experts: list[str], round: int, missing: Sequence[float]
) -> list[Sequence[float]]:
    """Return each expert's percentiles for `question`, or `missing` if they have none.

    Directly stated percentiles are not validated here: the caller validates them in one batch.
    """
    question_id, kind = question.id, question.kind
    if question.kind_definition.takes_percentiles:
        answers = map(state.get_answers_by_expert(question_id, round).get, experts)
        return [answer.value if answer and answer.kind == kind else missing for answer in answers]
    return [
        state.get_valid_percentiles(expert, question_id, round) or missing for expert in experts
    ]


def _read_histograms(
    state: StudyState, question: Question, experts: list[str], round: int
) -> Array:
    """Return probabilities by (expert, bin). They are 0 for an expert with no valid answer."""
    masses = np.zeros((len(experts), len(question.kind_definition.get_bin_edges(question)) - 1))
    for row, expert in zip(masses, experts, strict=True):
        if answer := state.get_valid_answer(expert, question.id, round):
            row[:] = np.divide(answer.value, sum(answer.value))
    return masses


def _spread_ties_and_revalidate_in_place(
    question: Question,
    levels: Sequence[float],
    raw_values: Array,
    values: Array,
    is_valid: Array,
    limits: Array,
) -> None:
    """Spread one question's tied percentiles in `raw_values` over small intervals.

    This revalidates the answers, and overwrites `values`, `is_valid` and `limits`.
    """
    is_valid[:] = [
        not np.isnan(row[0]) and not find_percentile_validation_error(row, question, levels)
        for row in raw_values
    ]
    if answers := raw_values[is_valid].tolist():
        limits[:] = extend_limits_for_ties(question, answers)
        values[is_valid] = to_analysis_scale(
            [spread_tied_percentiles(row, question, limits.tolist()) for row in answers],
            question.log,
        )


@dataclass(frozen=True)
class PercentilePanel:
    """The valid percentile answers of a study, and the experts and questions that have any."""

    experts: list[str]
    questions: list[Question]
    answers: Array  # (question, expert, level) in each question's unit
    model: ClassicalModel
    absent_experts: frozenset[str]  # the study's other experts
    histograms: dict[int, Array]  # by question row, the probabilities by (expert, bin)

    @classmethod
    def from_state(
        cls,
        state: StudyState,
        settings: AnalysisSettings,
        round: int | None = None,
        expert_ids: Iterable[str] | None = None,
        *,
        seeds_only: bool = False,
    ) -> Self:
        """Build the panel for `round`, or raise `NoPercentilesError`.

        Args:
            expert_ids: The experts to include, in order. Defaults to all included experts.
            seeds_only: Whether to omit the targets, provided that a seed has an answer.
        """
        round_number = state.validate_round_or_get_latest(round)
        experts = state.list_included_experts(expert_ids or None)
        questions = [
            item
            for item in state.list_included_questions()
            if item.kind_definition.gives_percentiles
        ]
        if seeds_only:
            questions = [
                item
                for item in questions
                if item.is_seed and state.get_answers_by_expert(item.id, round_number)
            ] or questions
        missing = (np.nan,) * len(state.levels)
        percentiles = [
            _read_percentiles(state, question, experts, round_number, missing)
            for question in questions
        ]
        numbers = chain.from_iterable(chain.from_iterable(percentiles))
        answers: Array = np.fromiter(numbers, float, len(questions) * len(experts) * len(missing))
        answers = answers.reshape(len(questions), len(experts), len(missing))

        log = np.array([question.log for question in questions], dtype=bool)[:, None]
        ranges = [(*item.limits, *item.intrinsic_range, *item.overshoot) for item in questions]
        limits, fixed_bounds, overshoots = (
            np.array(ranges, dtype=float).reshape(-1, 3, 2).swapaxes(0, 1)
        )
        values = to_analysis_scale(answers, log[..., None])
        is_in_bounds = (answers[..., 0] >= limits[:, :1]) & (answers[..., -1] <= limits[:, 1:])
        is_increasing = (values[..., 1:] > values[..., :-1]).all(-1) & (values[..., 0] > -np.inf)
        is_valid, unspread = is_in_bounds & is_increasing, values.copy()
        has_ties = (answers[..., 1:] == answers[..., :-1]).any((1, 2)).tolist()
        for row, question in enumerate(questions):
            if has_ties[row] or question.count:
                _spread_ties_and_revalidate_in_place(
                    question, state.levels, answers[row], values[row], is_valid[row], limits[row]
                )
        values[~is_valid] = np.nan

        rows, columns = is_valid.any(1), is_valid.any(0)
        if not rows.any():
            raise NoPercentilesError("The study has no finished percentile answers to analyse yet.")
        truths = np.array([question.truth for question in questions], dtype=float)
        model = ClassicalModel(
            values=values,
            truths=to_analysis_scale(truths, log[:, 0]),
            levels=state.levels,
            overshoot=np.where(np.isnan(overshoots), settings.overshoot_fraction, overshoots),
            bounds=to_analysis_scale(limits, log),
            fixed_range=to_analysis_scale(fixed_bounds, log),
            log=log[:, 0],
            signed=np.array([item.log or item.sign == "any" for item in questions], dtype=bool),
            tie_offsets=values - unspread,
            power=settings.power,
            extends_tails=settings.overshoot == "auto",
        )
        if not (rows.all() and columns.all()):
            experts, questions = list(compress(experts, columns)), list(compress(questions, rows))
            answers, model = answers[rows][:, columns], model.select_experts(columns)
        histograms = {
            row: _read_histograms(state, question, experts, round_number)
            for row, question in enumerate(questions)
            if question.kind_definition.get_bin_edges(question)
        }
        absent_experts = frozenset(state.experts) - set(experts)
        return cls(experts, questions, answers, model, absent_experts, histograms)

    @cached_property
    def seed_scorer(self) -> SeedSubsetScorer:
        return SeedSubsetScorer(self.model)

    @cached_property
    def point_mass_mask(self) -> Array:
        """A mask of the questions with point masses, whose results need `snap_to_support`."""
        is_count = np.array([question.count for question in self.questions])
        mask: Array = (np.abs(self.model.tie_offsets) > 0).any((1, 2)) | is_count
        return mask

    def describe_open_bin_assumption(self) -> list[str]:
        """Return a note that names the questions with probability in an open bin, if any has."""
        question_ids = [
            question.id
            for row, question in enumerate(self.questions)
            if (indices := question.kind_definition.list_open_bin_indices(question))
            and self.histograms[row][:, indices].any()
        ]
        if not question_ids:
            return []
        return [
            f"In {format_list(question_ids, 12)}, an open end bin has some probability. It is "
            f"assumed to be {OPEN_BIN_WIDTH_RATIO} times as wide as the adjacent bin, on the "
            "question's scale and within its possible values."
        ]

    @property
    def seed_ids(self) -> list[str]:
        return [question.id for question in self.questions if question.is_seed]

    @property
    def widely_answered_seed_count(self) -> int:
        """The number of seeds that enough experts answered to be evidence about the panel."""
        return int((self.model.seed_submodel.answered_mask.mean(1) > MIN_SEED_RESPONSE_RATE).sum())

    def copy_without_truths(self) -> Self:
        """Return a copy of the panel with every truth removed."""
        questions = [
            Question.from_fields_without_validation(**vars(item) | {"truth": None})
            for item in self.questions
        ]
        return replace(self, questions=questions, model=self.model.without_truths)

    def has_seeds_for_method(self, method_name: str) -> bool:
        """Return whether the panel has any seed answers that pooling by `method_name` needs."""
        return not POOLING_METHODS[method_name].needs_seeds or bool(
            self.seed_scorer.is_eligible.any()
        )

    def resolve_pooling_method(self, weights: Weights) -> tuple[type[PoolingMethod], Array | None]:
        """Return the pooling method class for `weights`, and an array of any user weights.

        Raises:
            InputError: If the method needs seed answers that the panel lacks.
        """
        if not isinstance(weights, str):
            return POOLING_METHODS["user"], self._parse_user_weights(weights)
        if not self.has_seeds_for_method(weights):
            raise InputError(
                f"{weights.capitalize()} weights need an expert who has answered at least half of "
                "the seed questions. Predictive and equal weights need none."
            )
        return POOLING_METHODS[weights], None

    def _parse_user_weights(self, weights: Mapping[str, float]) -> Array:
        if unknown := set(weights) - set(self.experts) - self.absent_experts:
            raise InputError(f"The weights name unknown experts: {format_list(sorted(unknown))}.")
        user_weights = np.array([weights.get(expert_id, 0.0) for expert_id in self.experts])
        if not user_weights.any():
            raise InputError("An expert with answers needs a weight above 0.")
        return user_weights

    def describe_missing_seed_effect(self) -> str:
        """Return a warning if an expert's skipped seeds lower the calibration power, else ""."""
        counts, min_count = (
            self.seed_scorer.answer_counts[0],
            int(self.seed_scorer.min_answer_counts.item()),
        )
        if not self.seed_scorer.is_eligible.any() or min_count >= 0.9 * counts.max():
            return ""
        experts = format_list(compress(self.experts, counts == min_count))
        return (
            f"{experts} answered only {min_count} of "
            f"{format_count(len(self.seed_ids), 'seed question')}, so the "
            f"Classical Model scores every expert as if on {min_count}. That brings the "
            f"calibration "
            "scores, and the global and item weights, closer together."
        )

    @property
    def log_scale_candidate_ids(self) -> list[str]:
        """The ids of the linear-scale questions whose answers span four orders of magnitude."""
        return [
            question.id
            for question, (low, high) in zip(self.questions, self.model.stated_range, strict=True)
            if not question.log and low > 0 and high >= 1e4 * low
        ]

    def list_warnings(self) -> list[str]:
        warnings = []
        if not (seed_count := len(self.seed_ids)):
            warnings.append("No seed question has an answer, so the experts cannot be scored.")
        elif seed_count < 10:
            warnings.append(
                f"With {format_count(seed_count, 'answered seed question')}, scores cannot tell "
                f"experts "
                "apart well. Use at least 10, and 15 if you can."
            )
        if question_ids := self.log_scale_candidate_ids:
            warnings.append(
                f"Answers span four orders of magnitude on a linear scale in "
                f"{format_list(question_ids)}. "
                "A log scale would suit better."
            )
        return warnings

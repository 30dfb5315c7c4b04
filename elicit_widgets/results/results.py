"""A study's results under one choice of settings, for the dashboard, the report and the command."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from elicit_widgets.analysis.correction.corrected_panel import PanelCorrections
from elicit_widgets.analysis.fitting.question_result import (
    QuestionResult,
    collect_expert_judgements,
)
from elicit_widgets.analysis.intervals import IntervalFit, get_interval_answers
from elicit_widgets.analysis.joint.joint import JointDistribution
from elicit_widgets.analysis.panel import PercentilePanel
from elicit_widgets.analysis.pooling import Pool
from elicit_widgets.analysis.pools import get_comparison_pool_settings
from elicit_widgets.analysis.probabilities import ProbabilityPanel, ProbabilityPool
from elicit_widgets.analysis.scoring import score_panel_experts
from elicit_widgets.array_types import Array
from elicit_widgets.errors import InputError
from elicit_widgets.formatting import Table, format_count, format_list
from elicit_widgets.results.subgroups import MIN_ANONYMOUS_CELL_SIZE, select_non_identifying_tags
from elicit_widgets.stats.classical import SeedSubsetScorer
from elicit_widgets.study.anonymization.aliases import compute_expert_aliases
from elicit_widgets.study.anonymization.redaction import ExpertNameRedactor
from elicit_widgets.study.groups import StudyStructure
from elicit_widgets.study.question import Question
from elicit_widgets.study.settings import CLASSICAL_POOLING, AnalysisSettings, Weights
from elicit_widgets.study.state.privacy import ReleasableText
from elicit_widgets.study.state.results import ResultDistributionChoice
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.study.study import Study


class StudyResults:
    """Lazily computed results of a snapshot of `study`, which another thread can safely read.

    Args:
        settings: The analysis settings. Defaults to the study's.
        round: The round to analyse. Defaults to the latest.
        anonymous: Whether experts get aliases, names are removed from ids and prose, and only
            released texts are shown.
        hide_truths: Whether everything is computed as if the study had no truths.
        private: Whether only the facilitator sees the results, so private texts are included.
    """

    def __init__(
        self,
        study: Study,
        settings: AnalysisSettings | None = None,
        *,
        round: int | None = None,
        anonymous: bool = False,
        hide_truths: bool = False,
        private: bool = False,
    ) -> None:
        self.study, self.state = study, study.create_snapshot()
        self.settings = settings or self.state.settings
        self.anonymous, self.hide_truths, self._private = anonymous, hide_truths, private
        self._redactor = ExpertNameRedactor(self.state) if anonymous else None
        if self._redactor:
            self._redactor.redact_state_in_place()
        self._question_results: dict[str, QuestionResult] = {}
        self._interval_fits: dict[str, IntervalFit] = {}
        self.round = self.state.validate_round_or_get_latest(round)
        consensus = self.state.consensus.items()
        self.state.consensus = {key: item for key, item in consensus if item.round <= self.round}
        self.display_names = (
            compute_expert_aliases(self.state) if anonymous else {e: e for e in self.state.experts}
        )
        self.experts = self.state.list_included_experts(self.display_names)

    def is_safe_to_display(self, name: str) -> bool:
        """Return whether `name`, a title or a file name, needs no redaction in these results."""
        return not self._redactor or self._redactor.redact_identifier(name) == name

    def redact_prose(self, text: str) -> str:
        """Remove from `text` the names that are not kept, if these results are anonymous."""
        return self._redactor.redact_prose(text) if self._redactor else text

    def get_stored_id(self, display_id: str) -> str:
        """Return the stored id of the question, group or derived quantity shown as `display_id`."""
        return (
            self._redactor.original_ids.get(display_id, display_id)
            if self._redactor
            else display_id
        )

    @cached_property
    def title(self) -> str:
        return (
            self.study.title if self.is_safe_to_display(self.study.title) else "Expert elicitation"
        )

    @cached_property
    def panel(self) -> PercentilePanel:
        """The percentile answers. Raises `InputError` if there are none to analyse."""
        panel = self._build_panel(self.state, self.round)
        return panel.copy_without_truths() if self.hide_truths else panel

    def _build_panel(
        self, state: StudyState, round: int | None, experts: list[str] | None = None
    ) -> PercentilePanel:
        """Build the panel of `state` for `round`, with display names in place of expert ids."""
        panel = PercentilePanel.from_state(state, self.settings, round, experts or self.experts)
        return replace(panel, experts=[self.display_names[expert] for expert in panel.experts])

    @property
    def shows_corrected_answers(self) -> bool:
        """Whether corrected answers are shown. They use the truths, so `hide_truths` hides them."""
        return self.settings.show_corrected and not self.hide_truths and self.has_percentiles

    @cached_property
    def corrections(self) -> PanelCorrections:
        return PanelCorrections(self.state, self.settings.method, self.round, in_sample=False)

    @cached_property
    def corrected_panel(self) -> PercentilePanel:
        return self._build_panel(self.corrections.to_study().state, None)

    @cached_property
    def corrected_pool(self) -> Pool:
        """The pool of the corrected answers. A cut-off that no expert reaches becomes 0."""
        panel, alpha = self.corrected_panel, self.settings.alpha
        if (
            alpha != "optimal"
            and not panel.seed_scorer.get_thresholded_calibration(np.array([[alpha]])).any()
        ):
            alpha = 0.0
        return Pool(panel, self.effective_weights, alpha)

    @cached_property
    def structure(self) -> StudyStructure:
        return self.state.structure

    def list_answered_questions(self) -> list[Question]:
        return [
            question
            for question in self.state.list_included_questions()
            if any(
                self.state.get_valid_answer(expert, question.id, self.round)
                for expert in self.experts
            )
        ]

    def list_reported_questions(self) -> list[Question]:
        """Return the included questions that have an answer or a consensus."""
        answered = {item.id for item in self.list_answered_questions()}
        questions = self.state.list_included_questions()
        return [
            item
            for item in questions
            if item.id in answered or self.state.get_valid_consensus(item.id)
        ]

    def list_reported_quantities(self) -> list[Question]:
        """Return the reported questions that ask for a quantity, and so can have a distribution."""
        return [
            question
            for question in self.list_reported_questions()
            if question.kind_definition.is_quantity
        ]

    def get_question_result(self, question: Question) -> QuestionResult:
        if question.id not in self._question_results:
            judgements = collect_expert_judgements(self.state, question, self.experts, self.round)
            by_name = {
                self.display_names[expert]: judgement for expert, judgement in judgements.items()
            }
            pool = self.pool if self.has_percentiles else None
            self._question_results[question.id] = QuestionResult(
                self.state, question, by_name, pool
            )
        return self._question_results[question.id]

    def get_interval_fit(self, question: Question) -> IntervalFit:
        if question.id not in self._interval_fits:
            answers = get_interval_answers(self.state, question.id, self.round)
            by_name = {
                self.display_names[e]: answers[e].value for e in self.experts if e in answers
            }
            self._interval_fits[question.id] = IntervalFit(by_name, len(question.cuts) + 1)
        return self._interval_fits[question.id]

    def list_question_results(self) -> list[QuestionResult]:
        """Return the result of each question that has a pooled answer or a chosen result."""
        results = []
        for question in self.list_reported_quantities():
            if (
                question.kind_definition.gives_percentiles
                or self.state.get_result_choice(question.id) != ResultDistributionChoice()
            ):
                with suppress(InputError):
                    if (result := self.get_question_result(question)).percentiles:
                        results.append(result)
        return results

    @cached_property
    def result_by_id(self) -> dict[str, QuestionResult]:
        return {result.question.id: result for result in self.list_question_results()}

    @property
    def consensus_question_ids(self) -> list[str]:
        """The ids of the questions whose result is the group's consensus."""
        return [
            question_id
            for question_id, result in self.result_by_id.items()
            if result.choice.source == "consensus"
        ]

    @cached_property
    def joint(self) -> JointDistribution:
        """The joint distribution of the questions' chosen results."""
        distributions = {key: result.distribution for key, result in self.result_by_id.items()}
        concordances = self.probability_pool.concordances
        return JointDistribution(self.structure, self.state.levels, distributions, concordances)

    @cached_property
    def equal_weight_joint(self) -> JointDistribution:
        """The joint distribution with the equal-weight pool replacing each recalibrated result."""
        pool = self.pool.equal_weight_pool
        distributions = {
            question_id: pool.get_question_distribution(question_id)
            if result.recalibration_comparison
            else result.distribution
            for question_id, result in self.result_by_id.items()
        }
        concordances = ProbabilityPool(
            self.probability_panel, AnalysisSettings("equal")
        ).concordances
        return JointDistribution(self.structure, self.state.levels, distributions, concordances)

    @property
    def has_percentiles(self) -> bool:
        try:
            return bool(self.panel.experts)
        except InputError:
            return False

    @cached_property
    def effective_weights(self) -> Weights:
        """The configured weights, or "equal" if the truths are hidden or the seeds are too few."""
        weights = self.settings.resolve_weights_argument(self.panel.widely_answered_seed_count)
        if self.hide_truths or (
            isinstance(weights, str) and not self.panel.has_seeds_for_method(weights)
        ):
            return "equal"
        if isinstance(weights, str):
            return weights
        return {
            self.display_names.get(e, e): w
            for e, w in weights.items()
            if e not in self.panel.absent_experts
        }

    @cached_property
    def pool(self) -> Pool:
        return Pool(self.panel, self.effective_weights, self.settings.alpha)

    @cached_property
    def probability_panel(self) -> ProbabilityPanel:
        return self._build_probability_panel(self.round)

    def _build_probability_panel(self, round: int) -> ProbabilityPanel:
        panel = ProbabilityPanel.from_state(self.state, round, self.experts)
        panel = replace(panel, experts=[self.display_names[expert] for expert in panel.experts])
        return panel.copy_without_truths() if self.hide_truths else panel

    @cached_property
    def probability_pool(self) -> ProbabilityPool:
        return self._build_probability_pool(
            self.probability_panel, self.pool if self.has_percentiles else None
        )

    def _build_probability_pool(
        self, panel: ProbabilityPanel, percentile_pool: Pool | None
    ) -> ProbabilityPool:
        settings = self.settings.with_changes(
            weights="equal" if self.hide_truths else None,
            user_weights={self.display_names[e]: w for e, w in self.settings.user_weights.items()},
        )
        if percentile_pool is not None:
            return percentile_pool.build_probability_pool(panel, settings)
        return ProbabilityPool(panel, settings)

    @cached_property
    def previous_round_probability_pool(self) -> ProbabilityPool | None:
        """The previous round's pool of events, or None if it had no answers to events."""
        if self.round == 1 or not (panel := self._build_probability_panel(self.round - 1)).events:
            return None
        return self._build_probability_pool(panel, self.previous_round_pool)

    @cached_property
    def previous_round_pool(self) -> Pool | None:
        """The pool of the previous round with the same settings, or None if it had no answers."""
        if self.round == 1:
            return None
        try:
            panel = self._build_panel(self.state, self.round - 1)
            return Pool(
                panel.copy_without_truths() if self.hide_truths else panel,
                self.effective_weights,
                self.settings.alpha,
            )
        except InputError:
            return None

    @cached_property
    def experts_by_tag(self) -> dict[str, list[str]]:
        """The expert ids of each tag. Anonymous results omit tags that could identify an expert."""
        members: dict[str, list[str]] = {}
        for expert in self.experts:
            for tag in self.state.tags.get(expert, ()):
                members.setdefault(tag, []).append(expert)
        questions = [
            item.id
            for item in self.list_answered_questions()
            if item.kind_definition.gives_percentiles
        ]
        return {tag: members[tag] for tag in self._select_displayable_tags(members, questions)}

    def _select_displayable_tags(
        self, members: dict[str, list[str]], questions: list[str]
    ) -> list[str]:
        """Return the tags in `members` whose pools over `questions` may be shown."""
        if not members:
            return []
        respondents = (
            expert
            for expert in self.experts
            if any(
                self.state.get_valid_answer(expert, question, self.round) for question in questions
            )
        )
        return select_non_identifying_tags(
            members, respondents, MIN_ANONYMOUS_CELL_SIZE if self.anonymous else 1
        )

    @cached_property
    def tag_pools(self) -> dict[str, Pool]:
        """The pool of each tag, computed as if the study had only that tag's experts."""
        pools = {}
        for tag, experts in self.experts_by_tag.items():
            with suppress(InputError):  # they have no answers, or none of them has weight
                panel = self._build_panel(self.state, self.round, experts)
                weights = self.effective_weights
                if not isinstance(weights, str):
                    weights = {expert: weights.get(expert, 0.0) for expert in panel.experts}
                pools[tag] = Pool(
                    panel.copy_without_truths() if self.hide_truths else panel,
                    weights,
                    self.settings.alpha,
                )
        return pools

    @cached_property
    def tag_percentiles(self) -> dict[str, pd.DataFrame]:
        """By tag, the pooled percentiles of the questions on which that tag's pool may be shown."""
        questions = {key for pool in self.tag_pools.values() for key in pool.percentiles.index}
        selected = {
            key: self._select_displayable_tags(self.experts_by_tag, [key]) for key in questions
        }
        return {
            tag: pool.percentiles.loc[[tag in selected[key] for key in pool.percentiles.index]]
            for tag, pool in self.tag_pools.items()
        }

    def predict_held_out_seeds(self, panel: PercentilePanel) -> Array:
        """Return the configured pool's leave-one-out percentiles for each seed of `panel`."""
        method, user_weights = panel.resolve_pooling_method(self.effective_weights)
        scorer = SeedSubsetScorer(panel.model, 1 - np.eye(len(panel.seed_ids)))
        return method(scorer, self.settings.alpha, user_weights).predict_held_out_seeds()

    @cached_property
    def global_weight_pool(self) -> Pool | None:
        """The global-weight pool, or None if unavailable or the configured pool is classical."""
        if self.pool.pooling_method.is_classical or not self.panel.has_seeds_for_method(
            CLASSICAL_POOLING
        ):
            return None
        return Pool(self.panel, CLASSICAL_POOLING)

    @cached_property
    def visible_pools(self) -> list[Pool]:
        """The configured pool, then the classical and equal-weight pools if they differ from it."""
        equal = None if self.effective_weights == "equal" else self.pool.equal_weight_pool
        return [pool for pool in (self.pool, self.global_weight_pool, equal) if pool]

    @cached_property
    def comparison_pools(self) -> list[Pool]:
        """The comparison pools that the seeds allow, then the configured pool if it is another."""
        choices = [
            choice
            for choice in get_comparison_pool_settings().values()
            if self.panel.has_seeds_for_method(choice[0])
        ]
        pools = [Pool(self.panel, *choice) for choice in choices]
        return list({pool.title: pool for pool in [*pools, self.pool]}.values())

    @cached_property
    def expert_scores(self) -> pd.DataFrame:
        scores = score_panel_experts(self.panel)
        if self.global_weight_pool:
            scores["global_weight"] = self.global_weight_pool.weights
        return scores.assign(weight=self.pool.weights)

    def get_visible_text(self, free_text: ReleasableText) -> str | None:
        """Return the original or released text of `free_text`, or None if it must not be shown."""
        if self.anonymous or (not self._private and self.state.contains_withheld_text(free_text)):
            return self.state.get_released_text(free_text)
        return free_text.text

    def _list_rationales(self, question_id: str) -> list[ReleasableText]:
        answers = (
            self.state.get_effective_answer(expert, question_id, self.round)
            for expert in self.experts
        )
        return [
            ReleasableText(answer.expert, question_id, answer.rationale)
            for answer in answers
            if answer and answer.rationale
        ]

    def build_rationale_table(self, question_id: str) -> Table:
        rows = [
            [self.display_names[rationale.expert], text]
            for rationale in self._list_rationales(question_id)
            if (text := self.get_visible_text(rationale))
        ]
        return [["Expert", "Reasoning"], *rows] if rows else []

    def count_unreleased_rationales(self, question_id: str) -> int:
        return sum(
            rationale not in self.state.released for rationale in self._list_rationales(question_id)
        )

    def describe_unreleased_rationales(self, question_id: str) -> str:
        """Return a sentence with the number of unreleased rationales for `question_id`, or ""."""
        if not (pending := self.count_unreleased_rationales(question_id)):
            return ""
        if self.anonymous:
            return f"Not shown: {format_count(pending, 'rationale')} waiting to be released."
        return f"{format_count(pending, 'rationale')} here will not be projected until released."

    def list_warnings(self) -> list[str]:
        """Return the distinct warnings about the panel and the pool, or [] if truths are hidden."""
        if self.hide_truths:
            return []
        try:
            warnings = [
                *self.panel.list_warnings(),
                self.panel.describe_missing_seed_effect(),
                *self.pool.warnings,
            ]
        except InputError:
            return []
        if (
            self.effective_weights
            == "equal"
            != self.settings.resolve_pooling_method(self.panel.widely_answered_seed_count)
        ):
            warnings.append("Weights are equal until an expert has answered half of the seeds.")
        elif self.panel.seed_ids and (
            incomplete := list(self.expert_scores.index[self.expert_scores.incomplete])
        ):
            warnings.append(
                f"Incomplete, with fewer than half of the seeds answered, and so with no "
                f"weight in the Classical Model: {format_list(incomplete)}."
            )
        return [
            note for note in dict.fromkeys(warnings) if note
        ] + self.state.describe_unscored_answers(self.display_names)

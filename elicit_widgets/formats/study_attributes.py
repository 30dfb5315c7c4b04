"""The settings, exclusions and expert attributes that a table holds beside its answers."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

import msgspec

from elicit_widgets.formatting import format_list
from elicit_widgets.study import events
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.settings import AnalysisSettings
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.study.study import Study


class ExpertAttributes(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """One expert's attributes. A field is None if the table does not state it.

    Attributes:
        position: The expert's 1-based position in the panel.
        excluded: The reason for the expert's exclusion.
    """

    position: int | None = None
    excluded: str | None = None
    user_weight: float | None = None
    tags: tuple[str, ...] | None = None


@dataclass
class StudyAttributes:
    """The parsed study columns of a table, keyed by the table's ids.

    Attributes:
        settings: The analysis settings, without the user weights, which `experts` holds.
        round: The study's latest round, if that round has no answer.
        question_exclusions: The reason for each exclusion, by question id.
        unaided_answers: The answer before an adopted one, by (expert id, question id, round).
    """

    settings: AnalysisSettings | None = None
    round: int | None = None
    experts: dict[str, ExpertAttributes] = field(default_factory=dict)
    question_exclusions: dict[str, str] = field(default_factory=dict)
    unaided_answers: dict[tuple[str, str, int], Answer] = field(default_factory=dict)

    def _resolve_settings(
        self, state: StudyState, resolve_expert_id: Callable[[str], str]
    ) -> AnalysisSettings:
        """Return the table's settings, completed from `state` where the table states none."""
        user_weights = {
            resolve_expert_id(expert_id): expert.user_weight
            for expert_id, expert in self.experts.items()
            if expert.user_weight is not None
        }
        return (self.settings or state.settings).with_changes(
            user_weights=user_weights or state.settings.user_weights
        )

    def apply_to_new_study(
        self,
        study: Study,
        expert_ids: Iterable[str],
        resolve_expert_id: Callable[[str], str],
        question_ids: Mapping[str, str],
    ) -> None:
        """Store these attributes in `study`, which has its questions but no answers yet.

        Args:
            expert_ids: The ids of the table's experts, in order of appearance.
            resolve_expert_id: Returns the id in `study` for an expert id in the table.
            question_ids: Maps question ids in the table to those in `study`.
        """
        if self.experts:
            experts = dict.fromkeys(expert_ids, ExpertAttributes()) | self.experts
            for source_id in sorted(experts, key=lambda key: experts[key].position or len(experts)):
                expert_id, expert = resolve_expert_id(source_id), experts[source_id]
                study.add_expert_without_validation(expert_id)
                if expert.tags:
                    study.tag_expert(expert_id, expert.tags)
                if expert.excluded:
                    study.exclude(expert=expert_id, reason=expert.excluded)
        for source_id, reason in self.question_exclusions.items():
            if source_id in question_ids:
                study.exclude(question=question_ids[source_id], reason=reason)
        # `Study.configure` cannot restore a pooling method that is a default and not a choice.
        settings = self._resolve_settings(study.state, resolve_expert_id)
        if settings != study.state.settings:
            study.journal.append_event(events.StudyConfigured(settings=settings))
        while study.state.round < (self.round or 1):
            study.open_round()

    def list_differences(
        self,
        state: StudyState,
        resolve_expert_id: Callable[[str], str],
        question_ids: Mapping[str, str],
    ) -> list[str]:
        """Return a phrase for each of these attributes that `state` lacks.

        The other arguments are as for `apply_to_new_study`.
        """
        experts = {resolve_expert_id(key): expert for key, expert in self.experts.items()}
        excluded_ids = [
            expert_id
            for expert_id, expert in experts.items()
            if expert.excluded and expert_id not in state.excluded["expert"]
        ] + [
            question_ids[source_id]
            for source_id in self.question_exclusions
            if source_id in question_ids
            and question_ids[source_id] not in state.excluded["question"]
        ]
        tagged_ids = [
            expert_id
            for expert_id, expert in experts.items()
            if expert.tags and expert.tags != state.tags.get(expert_id)
        ]
        differences = {
            "analysis settings": self._resolve_settings(state, resolve_expert_id) != state.settings,
            f"exclusion of {format_list(excluded_ids)}": excluded_ids,
            f"tags of {format_list(tagged_ids)}": tagged_ids,
        }
        return [f"the {phrase}" for phrase, is_different in differences.items() if is_different]

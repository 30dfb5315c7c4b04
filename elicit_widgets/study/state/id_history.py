"""The former ids and question versions in a study's state."""

from collections.abc import Iterable

from elicit_widgets.study import events
from elicit_widgets.study.anonymization.sensitive_text import (
    QuestionTruth,
    SensitiveTextFinder,
    list_numeric_truths_of_all_versions,
    list_truth_in_all_units,
)
from elicit_widgets.study.state.catalog import QuestionCatalog
from elicit_widgets.study.state.configuration import ConfigurationState
from elicit_widgets.study.state.lineage import (
    QuestionVersion,
    RenameLog,
    VersionMatch,
    append_version_and_update_factors,
)
from elicit_widgets.study.state.panel import ExpertPanelState
from elicit_widgets.study.state.part import (
    IdRename,
    QuestionEdit,
    StudyStatePart,
)


class RenameAndVersionHistory(StudyStatePart):
    """Holds the renames, removals and question versions that files sent earlier may predate.

    Attributes:
        renames: The renames, by subject ("expert" or "question").
        removed_experts: (revision, expert id) for each removal.
        versions: Each question's versions, oldest first.
        semantic_revisions: The revision at which each question's meaning last changed.
    """

    def __init__(
        self, catalog: QuestionCatalog, panel: ExpertPanelState, configuration: ConfigurationState
    ) -> None:
        self._catalog, self._panel, self._configuration = catalog, panel, configuration
        self.renames = {"expert": RenameLog(), "question": RenameLog()}
        self.removed_experts: list[tuple[int, str]] = []
        self.versions: dict[str, tuple[QuestionVersion, ...]] = {}
        self.semantic_revisions: dict[str, int] = {}

    def handle_question_edit(self, edit: QuestionEdit) -> None:
        revision, old, new, policy, factor = edit
        version, levels = QuestionVersion(revision, new), self._configuration.levels
        if old is None:
            self.versions[new.id], self.semantic_revisions[new.id] = (version,), revision
            return
        is_reworded = old.fingerprint(levels) != new.fingerprint(levels)
        self.versions[new.id] = append_version_and_update_factors(
            self.versions[new.id], version, policy, factor, is_reworded
        )
        old_schema, new_schema = (
            question.kind_definition.get_answer_schema(question, levels) for question in (old, new)
        )
        is_new_unit = old.unit != new.unit and policy != "keep"
        if is_new_unit or new_schema != old_schema or policy == "ask-again":
            self.semantic_revisions[new.id] = revision

    def handle_expert_rename(self, rename: IdRename) -> None:
        self.renames["expert"] = self.renames["expert"].with_rename(*rename)

    def handle_question_rename(self, rename: IdRename) -> None:
        revision, old, new = rename
        self.renames["question"] = self.renames["question"].with_rename(*rename)
        version = QuestionVersion(revision, self._catalog.questions[new])
        self.versions[new] = (*self.versions.pop(old), version)
        self.semantic_revisions[new] = self.semantic_revisions.pop(old)

    def handle_expert_removal(self, removal: events.ExpertRemoved, revision: int) -> None:
        self.removed_experts.append((revision, removal.id))

    def handle_question_removal(self, question_id: str) -> None:
        """Do nothing: the versions hold former true values, which remain sensitive."""

    def collect_truths(self, question_ids: Iterable[str]) -> set[QuestionTruth]:
        """Return the true values, in all versions, of those of `question_ids` that exist."""
        existing = (
            question_id for question_id in question_ids if question_id in self._catalog.questions
        )
        return {
            truth
            for question_id in existing
            for truth in list_truth_in_all_units(question_id, self.versions[question_id])
        }

    def list_current_and_former_expert_ids(self) -> list[str]:
        """Return the experts' current and former ids."""
        return [*self._panel.experts, *(old for _, old, _ in self.renames["expert"].entries)]

    def create_sensitive_text_finder(self) -> SensitiveTextFinder:
        """Return a finder for every expert name and true value that the study has or has had."""
        truths = self.collect_truths(self._catalog.questions).union(
            list_numeric_truths_of_all_versions(self.versions)
        )
        return SensitiveTextFinder(self.list_current_and_former_expert_ids(), truths)

    def resolve_expert_id(self, expert_id: str, revision: int | None = None) -> str:
        """Return the current id for `expert_id` in a file created at `revision`, if known."""
        if revision is None:
            return self.renames["expert"].resolve_current_id(expert_id, self._panel.experts)
        return self.renames["expert"].get_id_after_renames(expert_id, revision)

    def find_current_expert_id(self, expert_id: str, revision: int) -> str | None:
        """Return the current id of the expert who was `expert_id` at `revision`, or None."""
        get_later_id = self.renames["expert"].get_id_after_renames
        if any(
            removed_revision >= revision
            and get_later_id(expert_id, revision, removed_revision) == removed_id
            for removed_revision, removed_id in self.removed_experts
        ):
            return None
        return (
            current_id
            if (current_id := get_later_id(expert_id, revision)) in self._panel.experts
            else None
        )

    def find_question_versions(self, question_id: str) -> list[VersionMatch]:
        """Return (current id, version) for each question version whose id was `question_id`."""
        renames = self.renames["question"]
        current_ids = [
            renames.get_id_after_renames(question_id, revision)
            for revision, old, _ in renames.entries
            if old == question_id
        ]
        return [
            (current_id, version)
            for current_id in dict.fromkeys([question_id, *current_ids])
            if current_id in self._catalog.questions
            for version in self.versions[current_id]
            if version.question.id == question_id
        ]

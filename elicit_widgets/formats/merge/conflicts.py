"""Lets the user override a three-way comparison: conflicts, older answers and newer files."""

from functools import partial

from msgspec.structs import replace

from elicit_widgets.formats.import_batch import ImportBatch, ImportRecord
from elicit_widgets.formats.import_choices import PromptPriority
from elicit_widgets.formats.merge import queries
from elicit_widgets.formats.merge.policy import MergePolicy
from elicit_widgets.formats.merge.result import (
    FileMergeReport,
    format_answer,
)
from elicit_widgets.formats.merge.three_way import (
    MergeAction,
    MergeDecision,
    ThreeWayComparison,
    is_same_answer,
)
from elicit_widgets.study.answer import Answer

CONFLICT_REASON = "the study has another answer, and nothing shows which is newer"
RESET_REASON = "the row is as it was sent, and this copy may never have held the earlier answer"
CONFLICT_OPTIONS = {"keep": "Keep the study's", "take": "Take the file's"}
SKIP_REASONS = {
    MergeAction.ALREADY_IMPORTED: "the file had this before, and the study has moved on",
    MergeAction.STALE: "the study holds a later revision",
    MergeAction.CONFLICT: CONFLICT_REASON,
    MergeAction.RESET: RESET_REASON,
    MergeAction.BLANK: "it gives no answer, so the earlier one stands",
}
AMBIGUOUS_ACTIONS = (MergeAction.CONFLICT, MergeAction.RESET)
_PROMPT_HEADINGS = {
    "required": "The study has another answer, and nothing shows which is newer",
    "optional": "Take an answer that was left out",
}
_MAX_PROMPTS = 100


def may_withdraw(record: ImportRecord, decision: MergeDecision) -> bool:
    """Return whether the empty `record` is, or may be, meant as a withdrawal."""
    return record.withdraws or decision.action in AMBIGUOUS_ACTIONS


class ConflictResolver:
    """Applies `policy` and the user's selections to one file's decisions, and prompts for the rest.

    Args:
        earlier_files: The names of the files that preceded this one in the same merge.
    """

    def __init__(
        self,
        batch: ImportBatch,
        report: FileMergeReport,
        policy: MergePolicy,
        earlier_files: list[str],
    ) -> None:
        self._batch, self._options, self._report = batch, batch.options, report
        self._policy, self._earlier_files, self._prompt_count = policy, earlier_files, 0

    def decide_with_user_overrides(
        self, record: ImportRecord, comparison: ThreeWayComparison, is_blank: bool
    ) -> MergeDecision:
        """Return the decision of `comparison`, unless the facilitator's selection overrides it."""
        decision, old = comparison.decide_action(), comparison.current
        accepted = MergeDecision(
            MergeAction.UPDATE,
            comparison.get_answer_with_rationale(),
            record.to_history_entry(is_applied=True),
        )
        is_workbook_conflict = decision.action is MergeAction.CONFLICT and record.was_sent
        if old and old.source in self._earlier_files and record.timestamp is None:
            if is_workbook_conflict:
                return self._prompt_newer_file(accepted, old)
            if decision.action is MergeAction.UPDATE and not is_same_answer(old, decision.answer):
                return self._prompt_newer_file(decision, old)
        if decision.action not in SKIP_REASONS or (is_blank and not may_withdraw(record, decision)):
            return decision
        selected = self._prompt_conflict(decision.action, old, accepted.answer)
        if selected == "take":
            return accepted
        if decision.action is MergeAction.CONFLICT:
            # Record a conflict only once it is resolved, since that suppresses its prompt.
            return (
                decision._replace(action=MergeAction.STALE)
                if selected
                else decision._replace(history_entry=None)
            )
        return decision

    def _prompt_conflict(self, action: MergeAction, old: Answer | None, new: Answer) -> str:
        """Return "keep" for `old`, "take" for `new`, or "" if nothing is selected."""
        options, is_conflict = self._options, action is MergeAction.CONFLICT
        is_forced = options.force and action is not MergeAction.RESET  # force concerns only age
        if is_forced or (new.expert, new.question) in self._policy.take:
            return "take"
        priority: PromptPriority = "required" if is_conflict else "optional"
        prompt = partial(
            options.prompt_selection, "clash", priority=priority, heading=_PROMPT_HEADINGS[priority]
        )
        default_option = {"": "Choose one by one"}
        bulk_selection = prompt((priority,), "All of these", default_option | CONFLICT_OPTIONS)
        self._prompt_count += 1
        if bulk_selection or self._prompt_count > _MAX_PROMPTS:
            return bulk_selection
        labels = {
            "keep": f"Keep {format_answer(old)}"[:90],
            "take": f"Take {format_answer(new)}"[:90],
        }
        labels = {"": "Choose…"} | labels if is_conflict else {"": labels.pop("keep")} | labels
        key_parts = self._batch.name, new.expert, new.question, str(new.round)
        return prompt(key_parts, f"{new.expert} on {new.question}", labels)

    def _prompt_newer_file(self, decision: MergeDecision, old: Answer) -> MergeDecision:
        """Prompt for the newer of two undated files in one merge, whose order is arbitrary."""
        names = old.source, self._batch.name
        labels = {"": "Choose…"} | {name: name for name in names}
        message = "Which is newer, {} or {}?".format(*names)
        policy = self._policy
        newer = self._options.prompt_selection(
            "newer", names, message, labels, "required", policy.find_newer_file(names)
        )
        if newer == self._batch.name:
            return decision
        if not newer:
            self._report.queries.append(queries.build_newer_file_query(names, policy.newer))
            self._report.errors.append(
                f"{names[0]} and {names[1]} differ on {old.expert}'s answer to {old.question!r}. "
                "Say which is newer, or bring them in one at a time, the newest last."
            )
        history_entry = (
            replace(decision.history_entry, is_counted=False)
            if newer and decision.history_entry
            else None
        )
        return MergeDecision(MergeAction.STALE, decision.answer, history_entry)

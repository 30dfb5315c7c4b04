"""The Progress tab: answer status by expert, interviews, rounds and exclusions."""

from functools import partial

from elicit_widgets.dashboard.tabs.base import BaseResultsTab, compose_table
from elicit_widgets.errors import InputError
from elicit_widgets.formatting import format_list
from elicit_widgets.results.panel_tables import build_exclusion_table
from elicit_widgets.results.results import StudyResults
from elicit_widgets.results.round_tables import (
    build_round_comparison_table,
    build_round_review_table,
)
from elicit_widgets.study.operations.releases import list_exclusion_reasons
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.ui.blocks import Block, HorizontalContainer, StyledContainer, Table, Text

_STATUS_SYMBOLS = {
    "answered": "●",
    "locked": "■",
    "draft": "◐",
    "invalid": "✕",
    "skipped": "–",
    "open": "○",
    "to review": "◇",
}
_INCOMPLETE_STATUSES = ("open", "draft", "invalid", "to review")


def _get_progress_status(state: StudyState, expert_id: str, question_id: str) -> str:
    if state.is_review_due(expert_id, question_id):
        return "to review"
    return state.get_answer_status(expert_id, question_id)


def _compose_progress_table(results: StudyResults) -> list[Block]:
    state = results.state
    question_ids = [question.id for question in state.list_included_questions()]
    if not question_ids or not results.experts:
        return [Text("Nobody has been asked yet. Add questions and experts under Prepare.", "note")]
    rows = [["Expert", "Answered", "Question by question", "Still to do"]]
    for expert in results.experts:
        statuses = {
            question_id: _get_progress_status(state, expert, question_id)
            for question_id in question_ids
        }
        incomplete_ids = [
            question_id
            for question_id in question_ids
            if statuses[question_id] in _INCOMPLETE_STATUSES
        ]
        answers = [
            question
            for question_id in question_ids
            if (question := state.get_valid_answer(expert, question_id))
        ]
        progress = f"{len(answers)} of {len(question_ids)}"
        if state.round > 1:
            reviewed_count = sum(answer.round == state.round for answer in answers)
            progress += f", {reviewed_count} reviewed this round"
        symbols = "".join(_STATUS_SYMBOLS[status] for status in statuses.values())
        rows.append(
            [results.display_names[expert], progress, symbols, format_list(incomplete_ids, 4)]
        )
    legend = " \u2003".join(
        f"{symbol} {status}"
        for status, symbol in _STATUS_SYMBOLS.items()
        if state.round > 1 or status != "to review"
    )
    return [
        StyledContainer("progress", "progress", [Table(rows, left_aligned=True)]),
        Text(legend, "quiet"),
    ]


class AnswerProgressTab(BaseResultsTab):
    """Shows who has answered what, and manages interviews, rounds and exclusions."""

    def compose_body(self) -> list[Block]:
        blocks, state = (
            self.get_or_compute("progress", partial(_compose_progress_table, self.results)),
            self.results.state,
        )
        if review_rows := self.get_or_compute(
            "review", partial(build_round_review_table, self.results)
        ):
            blocks = [*blocks, Text("Who moved", "heading"), Table(review_rows, left_aligned=True)]
        if self.model.presenting or not state.questions:
            return blocks
        return [
            *blocks,
            *self._compose_interview_section(),
            *self._compose_rounds_section(),
            *self._compose_exclusions_section(),
        ]

    def _compose_interview_section(self) -> list[Block]:
        room = self.create_button("room", "Open the room", self.model.host.open_room, primary=True)
        blocks: list[Block] = [
            Text("Interviews", "heading"),
            HorizontalContainer(
                "room", [room, Text("Each expert answers on their own phone or laptop.", "quiet")]
            ),
            *self.build_message_blocks("room"),
        ]
        if not self.results.experts:
            return blocks
        hint = "Or one expert takes over this screen, which then shows no truths and nobody else."
        if self.results.state.is_led:
            hint += " The study is led, so they see only the questions that are opened under Room."
        options = {"": "Choose an expert"} | {
            expert_id: expert_id for expert_id in self.results.experts
        }
        default_expert = self.get_or_compute("next", self.model.suggest_next_expert)
        controls: list[Block] = [
            self.create_menu("expert", "Interview", options, default_expert),
            self.create_button(
                "start", "Start interview", partial(self._start_interview, default_expert)
            ),
        ]
        return [
            *blocks,
            Text(hint, "quiet"),
            HorizontalContainer("interview", controls),
            *self.build_message_blocks("start"),
        ]

    def _start_interview(self, default_expert: str) -> None:
        if (expert := self.unsaved_text.pop("expert", default_expert)) not in self.results.experts:
            raise InputError("Choose who is interviewed first.")
        self.model.set_interviewed_expert(expert)

    def _compose_rounds_section(self) -> list[Block]:
        state = self.results.state
        if not state.answers:
            return []
        controls: list[Block] = [
            self.create_button("round", f"Open round {state.round + 1}", self._prompt_for_new_round)
        ]
        if any(question.is_seed for question in state.questions.values()):
            controls.append(self.create_switch("seen", "Also reveal the seeds' true values", False))
        comparison_rows = self.get_or_compute(
            "rounds", partial(build_round_comparison_table, self.results)
        )
        return [
            Text("Rounds", "heading"),
            *compose_table(comparison_rows),
            HorizontalContainer("rounds", controls),
            *self.build_message_blocks("round"),
        ]

    def _prompt_for_new_round(self) -> None:
        reveal_truths = self.switch_states.get("seen", False)
        locked_experts = self.study.state.list_seed_respondents() if reveal_truths else []
        lock_notice = (
            f" {format_list(locked_experts, 30)} will see every true value, which locks their "
            f"seeds for good."
            if locked_experts
            else " No true value is revealed."
        )
        warning = (
            f"Experts will start from their own answers, and this round is kept as it "
            f"is.{lock_notice}"
        )
        self.request_confirmation(
            "round",
            warning,
            "Open the round",
            partial(self.study.open_round, truths_seen=reveal_truths),
        )

    def _compose_exclusions_section(self) -> list[Block]:
        state = self.results.state
        ids_by_kind = {"expert": list(state.experts), "question": list(state.questions)}
        options = {
            f"{kind} {subject_id}": f"{subject_id} ({kind})"
            for kind in ids_by_kind
            for subject_id in ids_by_kind[kind]
        }
        selected = self.unsaved_text.get("subject", "")
        selected = selected if selected in options else next(iter(options))
        kind, _, subject_id = selected.partition(" ")
        controls: list[Block] = [
            self.create_menu("subject", "Expert or question", options, selected)
        ]
        if subject_id in state.excluded[kind]:
            include = partial(self.study.include, **{kind: subject_id})
            controls.append(self.create_button("exclude", "Include again", include))
        else:
            controls.append(self.create_field("reason", "Reason", hint="For the report"))
            controls.append(
                self.create_button(
                    "exclude",
                    "Exclude",
                    partial(self._exclude_expert_or_question, kind, subject_id),
                )
            )
        blocks = [Text("Exclusions", "heading"), StyledContainer("exclude", "settings", controls)]
        blocks += [
            *self.build_message_blocks("exclude"),
            *compose_table(build_exclusion_table(self.results), is_text=True),
        ]
        if any(reason not in state.released for reason in list_exclusion_reasons(state)):
            hint = "An anonymous report gives a reason once it is released, under Rationales."
            blocks.append(Text(hint, "quiet"))
        return blocks

    def _exclude_expert_or_question(self, kind: str, subject_id: str) -> None:
        """Exclude `subject_id` with the typed reason. `kind` is "expert" or "question"."""
        self.study.exclude(**{kind: subject_id}, reason=self.get_field_text("reason"))
        self.discard_unsaved_text("reason")

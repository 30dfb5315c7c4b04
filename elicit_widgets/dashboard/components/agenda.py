"""Controls with which the facilitator opens, closes, reveals and shares questions."""

from collections.abc import Callable
from functools import partial
from itertools import groupby

from elicit_widgets.formatting import format_count
from elicit_widgets.study.anonymization.redaction import ExpertNameRedactor
from elicit_widgets.study.question import Question
from elicit_widgets.study.state.privacy import ReleasableText
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.ui.blocks import Block, HorizontalContainer, StyledContainer, Text
from elicit_widgets.ui.form_page import FormPage

_PAGE_SIZE = 40
_PACE_LABELS = {
    "own": "Self-paced: experts go through every question, and see the truths by themselves",
    "led": "Led: experts see only what you open, and you reveal the truths",
}


def can_share_answers(state: StudyState, question_id: str) -> bool:
    """Return whether `question_id` has answers to share, and is not a seed that is still open."""
    return bool(state.list_shareable_answers(question_id)) and not state.list_unlocked_respondents(
        question_id
    )


def are_shared_answers_current(state: StudyState, question_id: str) -> bool:
    """Return whether the shared answers to `question_id` equal the current ones."""
    return state.shared_answers.get(question_id) == state.list_shareable_answers(question_id)


def describe_sharing_status(state: StudyState, question_id: str) -> str:
    if question_id not in state.shared_answers:
        return ""
    if state.list_unlocked_respondents(question_id):
        return "Shared, but now a seed, so hidden from each expert until they see its truth."
    answers = state.shared_answers[question_id]
    rationales = [
        ReleasableText(answer.expert, question_id, answer.rationale)
        for answer in answers
        if answer.rationale
    ]
    message = (
        "Shared."
        if are_shared_answers_current(state, question_id)
        else "Shared as it stood earlier."
    )
    if unreleased_count := sum(rationale not in state.released for rationale in rationales):
        message += (
            f" {format_count(unreleased_count, 'rationale')} will show once released, under "
            f"Rationales."
        )
    return message


class QuestionAccessList:
    """The Room tab's list of questions, with buttons to open, close, reveal and share them."""

    def __init__(self, page: FormPage) -> None:
        self._page, self._study = page, page.study
        self._first_index = 0
        self._confirming_row_id = ""  # the row whose reveal awaits confirmation

    def compose(self) -> list[Block]:
        page, state = self._page, self._study.state
        questions = state.list_interview_questions()
        if not questions:
            return [Text("The study has no questions yet. Add some under Prepare.", "note")]
        self._present_experts = state.list_included_experts(state.list_participating_experts())
        self._redactor = ExpertNameRedactor(state) if state.is_presenting else None
        pace = "led" if state.is_led else "own"
        blocks: list[Block] = [
            page.create_menu(
                "pace", "Pace", _PACE_LABELS, pace, self._set_pacing_mode, radios=True
            ),
            *page.build_message_blocks("pace"),
            Text(
                "Sharing shows each expert the panel's answers by alias, with the released "
                "rationales and notes of the discussion. A seed can be shared once its "
                "truth is revealed.",
                "quiet",
            ),
        ]
        self._first_index = min(self._first_index, (len(questions) - 1) // _PAGE_SIZE * _PAGE_SIZE)
        rows: list[Block] = []
        for title, section_questions in groupby(
            questions[self._first_index : self._first_index + _PAGE_SIZE], self._get_section_title
        ):
            section_ids = [
                other.id for other in questions if self._get_section_title(other) == title
            ]
            visible_questions = list(section_questions)
            label = self._redactor.redact_prose(title) if self._redactor else title
            heading = [Text(label, "heading"), Text(format_count(len(section_ids), "question"))]
            rows.append(
                self._compose_row_with_actions(
                    f"section {visible_questions[0].id}", label, heading, section_ids
                )
            )
            rows += [self._compose_question_row(question) for question in visible_questions]
        pager = page.create_pager(
            self._first_index, _PAGE_SIZE, len(questions), partial(setattr, self, "_first_index")
        )
        return [*blocks, StyledContainer("agenda", "agenda", rows), *pager]

    def _set_pacing_mode(self, pace: str) -> None:
        """Make the study facilitator-led if `pace` is "led", and otherwise self-paced."""
        self._study.lead(pace == "led")

    @staticmethod
    def _get_section_title(question: Question) -> str:
        return question.section or ("Seed questions" if question.is_seed else "Other questions")

    def _list_unrevealed_seeds(self, question_ids: list[str]) -> list[str]:
        """Return the seeds in `question_ids` whose truth some present expert has not seen."""
        state = self._study.state
        return [
            question_id
            for question_id in question_ids
            if state.questions[question_id].is_seed
            and not all(
                state.is_truth_revealed(expert, question_id) for expert in self._present_experts
            )
        ]

    def _is_truth_revealed_to_all(self, question_id: str) -> bool:
        is_seed = self._study.state.questions[question_id].is_seed
        return (
            is_seed
            and bool(self._present_experts)
            and not self._list_unrevealed_seeds([question_id])
        )

    def _compose_question_row(self, question: Question) -> StyledContainer:
        state, question_id = self._study.state, question.id
        experts = state.list_included_experts()
        answers = [
            answer for expert in experts if (answer := state.get_valid_answer(expert, question_id))
        ]
        details = [f"{len(answers)} of {len(experts)} answered"]
        if state.round > 1:
            reviewed_count = sum(answer.round == state.round for answer in answers)
            details[0] += f", {reviewed_count} reviewed this round"
        if self._is_truth_revealed_to_all(question_id):
            details.insert(0, "Revealed")
        elif state.is_led:
            open_status = {True: "Open", False: "Closed", None: "Not opened yet"}[
                state.question_access.get(question_id)
            ]
            details.insert(0, open_status)
        label, wording = question_id, question.title or question.text
        if self._redactor:
            label, wording = (
                self._redactor.redact_id_keeping_unique(question_id),
                self._redactor.redact_prose(wording),
            )
        text_blocks = [
            Text(f"{label}: {wording}".removesuffix(": ")),
            Text(
                f"{'. '.join(details)}. {describe_sharing_status(state, question_id)}".strip(),
                "quiet",
            ),
        ]
        return self._compose_row_with_actions(
            f"question {question_id}", label, text_blocks, [question_id]
        )

    def _get_row_actions(
        self, row_id: str, question_ids: list[str]
    ) -> dict[str, Callable[[], object]]:
        """Return the actions that apply to at least one of `question_ids`, by button label."""
        study, state = self._study, self._study.state
        actions: dict[str, tuple[Callable[[list[str]], object], list[str]]] = {}
        if state.is_led:
            closed_ids = [
                question_id for question_id in question_ids if state.is_question_closed(question_id)
            ]
            actions["Open"] = (
                study.open_questions,
                [n for n in closed_ids if not self._is_truth_revealed_to_all(n)],
            )
            actions["Close"] = (
                study.close_questions,
                [n for n in question_ids if n not in closed_ids],
            )
        if state.is_led and state.feedback != "never":
            visible_ids = [
                question_id
                for question_id in question_ids
                if state.is_question_visible(question_id)
            ]
            actions["Reveal"] = (
                lambda _: setattr(self, "_confirming_row_id", row_id),
                self._list_unrevealed_seeds(visible_ids),
            )
        shareable_ids = [
            n
            for n in question_ids
            if can_share_answers(state, n) and not are_shared_answers_current(state, n)
        ]
        is_update = all(question_id in state.shared_answers for question_id in shareable_ids)
        actions["Share again" if is_update else "Share"] = study.share, shareable_ids
        actions["Stop sharing"] = (
            study.stop_sharing,
            [n for n in question_ids if n in state.shared_answers],
        )
        return {
            label: partial(action, target_ids)
            for label, (action, target_ids) in actions.items()
            if target_ids
        }

    def _compose_row_with_actions(
        self, row_id: str, title: str, text_blocks: list[Text], question_ids: list[str]
    ) -> StyledContainer:
        """Build a row with `text_blocks` and a button for each action that applies to
        `question_ids`.
        """
        page = self._page
        buttons: list[Block] = [
            page.create_button(f"{label} {row_id}", label, action, row_id, name=f"{label} {title}")
            for label, action in self._get_row_actions(row_id, question_ids).items()
        ]
        blocks = [
            StyledContainer("words", "text-block", [*text_blocks]),
            HorizontalContainer("steps", buttons),
            *page.build_message_blocks(row_id),
        ]
        if self._confirming_row_id == row_id:
            blocks += self._compose_reveal_confirmation(row_id, question_ids)
        return StyledContainer(row_id, "item", blocks)

    def _compose_reveal_confirmation(self, row_id: str, question_ids: list[str]) -> list[Block]:
        state = self._study.state
        if not (
            seeds := self._list_unrevealed_seeds(
                [
                    question_id
                    for question_id in question_ids
                    if state.is_question_visible(question_id)
                ]
            )
        ):
            return []

        def reveal_seeds() -> None:
            self._confirming_row_id = ""
            self._study.reveal_to_all(seeds)

        warning = (
            f"This shows {format_count(len(seeds), 'true value')} to "
            f"{format_count(len(self._present_experts), 'expert')}"
            ", and locks their answers for good."
        )
        if missing_count := state.list_answers_by_question_then_expert(
            seeds, self._present_experts, state.round
        ).count(None):
            warning += f" Still missing: {format_count(missing_count, 'answer')}."
        cancel = partial(setattr, self, "_confirming_row_id", "")
        buttons: list[Block] = [
            self._page.create_button(
                f"reveal {seeds}", "Reveal for everyone", reveal_seeds, row_id, primary=True
            ),
            self._page.create_button("do not reveal", "Cancel", cancel),
        ]
        return [Text(warning, "warning"), HorizontalContainer("confirm", buttons)]

"""Builds the notices that tell an expert about changes that they did not make."""

from collections import defaultdict

from elicit_widgets.formatting import format_list, format_number
from elicit_widgets.interview.session_state import InterviewSessionState
from elicit_widgets.ui import commands
from elicit_widgets.ui.blocks import Block, Button, HorizontalContainer, StyledContainer, Text


def build_notice_blocks(session: InterviewSessionState) -> list[Block]:
    """Build the offer of the facilitator's question, then the notices that can be dismissed."""
    numbers = {question.id: number for number, question in enumerate(session.visible_questions, 1)}
    notices = [*_build_change_notices(session, numbers), *_build_rejections(session, numbers)]
    if session.is_round_new:
        message = f"Round {session.study.state.round} has begun. Keep or change each answer."
        notices.append(Text(message))
    if session.was_what_if_stopped and not session.what_if:
        notices.append(Text("What if is now off, so that your answer is stored."))
    blocks: list[Block] = []
    if session.is_request_offered and (question_id := session.get_requested_question_id()):
        number = numbers[question_id]
        offer = [
            Text(f"The facilitator has moved on to question {number}."),
            Button("follow", "Go there", commands.GoToQuestion(question_id)),
        ]
        blocks.append(HorizontalContainer("offer", offer))
    if notices:
        dismiss_button = Button("acknowledge", "OK", commands.DismissNotice())
        blocks.append(
            HorizontalContainer(
                "changes", [StyledContainer("text", "text-block", notices), dismiss_button]
            )
        )
    return blocks


def _build_change_notices(session: InterviewSessionState, numbers: dict[str, int]) -> list[Block]:
    state, page_ids = session.study.state, session.list_current_page_ids()
    numbers_by_message = defaultdict(list)
    for question_id, number in numbers.items():
        is_displayed = question_id in page_ids
        if message := session.question_changes.describe_change(state, question_id, is_displayed):
            numbers_by_message[message].append(str(number))
    return [
        Text(f"Question{'s' * (len(changed) > 1)} {format_list(changed)}: {message}")
        for message, changed in numbers_by_message.items()
    ]


def _build_rejections(session: InterviewSessionState, numbers: dict[str, int]) -> list[Block]:
    blocks: list[Block] = []
    for question_id, (reason, content) in session.rejected_edits.items():
        prefix = f"Question {numbers[question_id]}: " if question_id in numbers else ""
        fields = [format_number(value, 15) for value in content.value if value is not None]
        typed = " ".join([" / ".join(content.typed or fields), content.rationale]).strip()
        blocks.append(Text(f"{prefix}{reason}" + (f" You had: {typed}" if typed else ""), "error"))
    return blocks

"""The prompt for an edit's answer policy: keep, convert or discard the existing answers."""

from elicit_widgets.errors import InputError
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.ui.blocks import Block
from elicit_widgets.ui.form_page import FormPage

_POLICY_LABELS = {
    "keep": "A mend. The answers, and questionnaires already sent, still count if they fit it.",
    "convert": "A change of unit. Convert the answers, the true value and the bounds.",
    "ask-again": "A new question. Set the answers aside, and ask it again.",
}


def may_have_answers(state: StudyState, question_id: str) -> bool:
    """Return whether `question_id` has answers or a consensus, or questionnaires have been sent."""
    return (
        state.has_sent_files
        or bool(state.list_respondents(question_id))
        or question_id in state.consensus
    )


def get_answer_policy_labels(*, allow_convert: bool) -> dict[str, str]:
    return {
        policy: label
        for policy, label in _POLICY_LABELS.items()
        if allow_convert or policy != "convert"
    }


def create_answer_policy_radio_group(
    page: FormPage, id: str, label: str, *, allow_convert: bool = False
) -> Block:
    return page.create_menu(
        id, label, get_answer_policy_labels(allow_convert=allow_convert), "", radios=True
    )


def validate_policy_selected(policy: str | None) -> str:
    """Return `policy`, or raise `InputError` if none has been selected."""
    if not policy:
        raise InputError("Say first what this edit is.")
    return policy

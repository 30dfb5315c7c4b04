"""The state of a facilitated workshop: which questions are open and which answers are shared."""

from dataclasses import dataclass, field
from typing import get_args

from elicit_widgets.study import events
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.state.answer_log import AnswerLog
from elicit_widgets.study.state.catalog import QuestionCatalog
from elicit_widgets.study.state.feedback import SeenFeedbackLog
from elicit_widgets.study.state.panel import ExpertPanelState
from elicit_widgets.study.state.part import AnswerRewrite, IdRename, StatePartWithAnswers


@dataclass(frozen=True)
class NavigationRequest:
    """The facilitator's request, at `revision`, that the panel go to the question `question_id`.

    Equality ignores `question_id`, so that an interview does not take a rename for a new request.
    """

    revision: int
    question_id: str = field(compare=False)


class LiveSessionState(StatePartWithAnswers):
    """Holds the facilitator's control of a workshop.

    Attributes:
        is_led: Whether experts wait for the facilitator to open each question.
        question_access: For each question that was ever opened, whether it is still open.
        navigation_request: The facilitator's last request to show a question, or None.
        shared_answers: For each shared question, its effective answers at the time of sharing.
        discussion: The facilitator's discussion notes, by question id.
    """

    event_types = get_args(events.FacilitationEvent)

    def __init__(
        self,
        catalog: QuestionCatalog,
        panel: ExpertPanelState,
        feedback: SeenFeedbackLog,
        answer_log: AnswerLog,
    ) -> None:
        self._catalog, self._panel = catalog, panel
        self._feedback, self._answer_log = feedback, answer_log
        self.is_led = False
        self.question_access: dict[str, bool] = {}
        self.navigation_request: NavigationRequest | None = None
        self.shared_answers: dict[str, tuple[Answer, ...]] = {}
        self.discussion: dict[str, str] = {}

    def apply_event(self, event: events.StudyEvent, time: str, revision: int) -> None:
        match event:
            case events.FacilitatorLedModeToggled(on):
                self.is_led = on
            case events.QuestionsOpenedOrClosed(question_ids, is_open):
                self.question_access |= dict.fromkeys(question_ids, is_open)
            case events.PanelDirectedToQuestion(question_id):
                self.navigation_request = NavigationRequest(revision, question_id)
            case events.AnswerSharingToggled(question_ids, True):
                self.shared_answers |= {
                    question_id: self.list_shareable_answers(question_id)
                    for question_id in question_ids
                }
            case events.AnswerSharingToggled(question_ids, False):
                self.shared_answers = {
                    question_id: answers
                    for question_id, answers in self.shared_answers.items()
                    if question_id not in question_ids
                }
            case events.DiscussionNotesSaved(question_id, notes):
                self.discussion[question_id] = notes

    def rewrite_answers(self, rewrite: AnswerRewrite) -> None:
        rewritten = [tuple(map(rewrite, answers)) for answers in self.shared_answers.values()]
        remaining = [
            tuple(answer for answer in answers if not answer.retired) for answers in rewritten
        ]
        self.shared_answers = {answers[0].question: answers for answers in remaining if answers}

    def handle_question_rename(self, rename: IdRename) -> None:
        super().handle_question_rename(rename)
        self.question_access = rename.map_keys(self.question_access)
        self.discussion = rename.map_keys(self.discussion)
        if request := self.navigation_request:
            question_id = rename.map_id(request.question_id)
            self.navigation_request = NavigationRequest(request.revision, question_id)

    def handle_question_removal(self, question_id: str) -> None:
        super().handle_question_removal(question_id)
        self.question_access.pop(question_id, None)
        self.discussion.pop(question_id, None)

    def list_shareable_answers(self, question_id: str) -> tuple[Answer, ...]:
        """Return every expert's effective answer to `question_id`."""
        answers = (
            self._answer_log.get_effective_answer(expert_id, question_id)
            for expert_id in self._panel.experts
        )
        return tuple(answer for answer in answers if answer)

    def is_question_visible(self, question_id: str) -> bool:
        """Return whether an interview may display `question_id`, even just its wording."""
        return not self.is_led or question_id in self.question_access

    def is_question_closed(self, question_id: str) -> bool:
        return self.is_led and not self.question_access.get(question_id, False)

    def list_unlocked_respondents(self, question_id: str) -> list[str]:
        """Return who can still change their answer to `question_id`, or [] if it is no seed."""
        if not self._catalog.questions[question_id].is_seed:
            return []
        respondents = (answer.expert for answer in self.list_shareable_answers(question_id))
        return [
            expert_id
            for expert_id in respondents
            if not self._feedback.is_truth_revealed(expert_id, question_id)
        ]

    def get_shared_answers(self, expert_id: str | None, question_id: str) -> tuple[Answer, ...]:
        """Return the shared answers to `question_id` that `expert_id` may see.

        A seed's answers are hidden until its truth is revealed, since they would be a hint.
        """
        if self._catalog.questions[question_id].is_seed and not self._feedback.is_truth_revealed(
            expert_id or "", question_id
        ):
            return ()
        return self.shared_answers.get(question_id, ())

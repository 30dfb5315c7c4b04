"""The state of each question's result: consensus, selected source and report comment."""

from typing import NamedTuple

from elicit_widgets.study import events
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.state.answer_log import AnswerLog
from elicit_widgets.study.state.catalog import QuestionCatalog
from elicit_widgets.study.state.configuration import ConfigurationState
from elicit_widgets.study.state.part import (
    AnswerRewrite,
    IdRename,
    QuestionEdit,
    StatePartWithAnswers,
)

RESULT_SOURCES = ("pool", "fitted-pool", "consensus")


class ResultDistributionChoice(NamedTuple):
    """A question's result: one of `RESULT_SOURCES`, and the family fitted to it or "" for none."""

    source: str = "pool"
    family: str = ""


class ConsensusAndResultState(StatePartWithAnswers):
    """Holds the consensus judgements, result choices and report comments, by question id.

    Attributes:
        consensus: The group's percentiles, as an answer with no expert and with the minutes as its
            rationale. It is stored apart from the answers, so that it is never pooled or scored.
    """

    event_types = (events.ConsensusSet, events.ResultDistributionChosen, events.ReportCommentSaved)

    def __init__(
        self, catalog: QuestionCatalog, configuration: ConfigurationState, answer_log: AnswerLog
    ) -> None:
        self._catalog, self._configuration, self._answer_log = catalog, configuration, answer_log
        self.consensus: dict[str, Answer] = {}
        self.result_choices: dict[str, ResultDistributionChoice] = {}
        self.comments: dict[str, str] = {}

    def apply_event(self, event: events.StudyEvent, time: str, revision: int) -> None:
        match event:
            case events.ConsensusSet(question_id, None):
                self.consensus.pop(question_id, None)
            case events.ConsensusSet(question_id, values, minutes):
                self.consensus[question_id] = Answer(
                    "", question_id, values, minutes, self._answer_log.round, time=time
                )
            case events.ResultDistributionChosen(question_id, source, family):
                self.result_choices[question_id] = ResultDistributionChoice(source, family)
            case events.ReportCommentSaved(question_id, comment):
                self.comments[question_id] = comment

    def rewrite_answers(self, rewrite: AnswerRewrite) -> None:
        rewritten = map(rewrite, self.consensus.values())
        self.consensus = {answer.question: answer for answer in rewritten if not answer.retired}

    def handle_question_edit(self, edit: QuestionEdit) -> None:
        super().handle_question_edit(edit)
        if edit.policy == "ask-again":
            self.comments.pop(edit.new.id, None)

    def handle_question_rename(self, rename: IdRename) -> None:
        super().handle_question_rename(rename)
        self.result_choices = rename.map_keys(self.result_choices)
        self.comments = rename.map_keys(self.comments)

    def handle_question_removal(self, question_id: str) -> None:
        super().handle_question_removal(question_id)
        self.result_choices.pop(question_id, None)
        self.comments.pop(question_id, None)

    def get_valid_consensus(self, question_id: str) -> Answer | None:
        """Return the consensus on `question_id`, or None if it is missing or now invalid."""
        answer, question = self.consensus.get(question_id), self._catalog.questions[question_id]
        if answer and len(answer.value) == len(self._configuration.levels):
            return (
                None
                if answer.kind_definition.find_answer_error(
                    answer.value, question, self._configuration.levels
                )
                else answer
            )
        return None

    def get_result_choice(self, question_id: str) -> ResultDistributionChoice:
        """Return the result choice for `question_id`. An invalid consensus becomes the pool."""
        choice = self.result_choices.get(question_id, ResultDistributionChoice())
        if choice.source == "consensus" and not self.get_valid_consensus(question_id):
            return choice._replace(source="pool")
        return choice

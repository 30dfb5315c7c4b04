"""Builds the report's Method section and references, covering only what the study used."""

from elicit_widgets.formatting import format_count, format_list, format_ordinal
from elicit_widgets.question_views import PRESENTERS, get_presenter
from elicit_widgets.question_views.joint import views
from elicit_widgets.question_views.presenter import QuestionKindPresenter
from elicit_widgets.results.results import StudyResults

_FITTING_DESCRIPTION = (
    "Named distributions were fitted by least squares on the Normal scores of the cumulative "
    "chances, and truncated at any bound that they would pass."
)


def _list_used_presenters(results: StudyResults) -> list[QuestionKindPresenter]:
    used = {get_presenter(question) for question in results.list_answered_questions()}
    return [presenter for presenter in PRESENTERS.values() if presenter in used]


def _describe_elicitation(results: StudyResults) -> str:
    state, sentences = results.state, []
    answered = results.list_answered_questions()
    effective_answers = state.list_answers_by_question_then_expert(
        [question.id for question in answered], results.experts, results.round
    )
    answers = [answer for answer in effective_answers if answer]
    if any(question.kind_definition.takes_percentiles for question in answered):
        levels = format_list(map(format_ordinal, state.levels), 11)
        sentences.append(f"Experts gave their {levels} percentiles for uncertain quantities.")
    if results.round > 1:
        revised_count = sum(answer.round > 1 for answer in answers)
        sentences.append(
            f"There were {results.round} rounds. Of the {format_count(len(answers), 'answer')} "
            f"that "
            f"count, {revised_count} came after the first round."
        )
    if shared_count := sum(question.id in state.shared_answers for question in answered):
        sentences.append(
            f"The answers to {format_count(shared_count, 'question')} were shared with the panel, "
            f"without names."
        )
    if informed := {answer.expert for answer in answers if answer.saw_feedback}:
        experts = format_count(len(informed), "expert")
        sentences.append(f"Feedback was open to {experts} before some of their answers.")
    if adopted_count := sum(answer.adopted for answer in answers):
        sentences.append(
            f"For {format_count(adopted_count, 'answer')}, the expert adopted a suggested "
            f"correction."
        )
    if unanswered := [
        question.id for question in state.list_included_questions() if question not in answered
    ]:
        sentences.append(f"Questions that nobody answered: {format_list(unanswered)}.")
    excluded = [format_count(len(names), kind) for kind, names in state.excluded.items() if names]
    if excluded:
        sentences.append(
            f"The analysis leaves out {format_list(excluded)}, as listed in the appendix."
        )
    if results.anonymous:
        sentences.append("Experts are shown by alias, in a shuffled order.")
    return " ".join(sentences)


def build_method_paragraphs(results: StudyResults) -> list[str]:
    """Return the paragraphs of the Method section."""
    paragraphs = [
        _describe_elicitation(results),
        *(
            paragraph
            for presenter in _list_used_presenters(results)
            for paragraph in presenter.describe_analysis_method(results)
        ),
    ]
    if results.consensus_question_ids:
        agreed = format_list(results.consensus_question_ids, 12)
        paragraphs.append(f"For {agreed}, the group agreed on percentiles in the pool's place.")
    if any(outcome.fit for outcome in results.list_question_results()):
        paragraphs.append(_FITTING_DESCRIPTION)
    return list(dict.fromkeys([*paragraphs, *views.describe_joint_sampling(results)]))


def list_references(results: StudyResults) -> list[str]:
    return sorted(
        {
            reference
            for presenter in _list_used_presenters(results)
            for reference in presenter.list_references(results)
        }
    )

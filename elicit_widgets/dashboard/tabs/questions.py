"""The Questions tab, which shows the panel's answers to one question or group at a time."""

from functools import partial

from elicit_widgets.dashboard.components.discussion import QuestionDiscussionEditor
from elicit_widgets.dashboard.model import DashboardModel
from elicit_widgets.dashboard.tabs.base import (
    BaseResultsTab,
    compose_columns,
    compose_panel_summary,
    compose_table,
)
from elicit_widgets.errors import InputError
from elicit_widgets.question_views import get_presenter
from elicit_widgets.question_views.joint.views import (
    MultiQuestionViewEntry,
    list_multi_question_views,
)
from elicit_widgets.question_views.presenter import PanelResultsView, PlotOptions
from elicit_widgets.results.correction_comparison import evaluate_correction
from elicit_widgets.study.question import Question
from elicit_widgets.ui.blocks import Block, HorizontalContainer, Text


class QuestionResultsTab(BaseResultsTab):
    """Shows the charts, rationales and discussion of a question, group or derived quantity."""

    def __init__(self, model: DashboardModel) -> None:
        super().__init__(model)
        self._discussion = QuestionDiscussionEditor(self)

    def compose_body(self) -> list[Block]:
        results = self.results
        questions = {
            question.id: question
            for question in self.get_or_compute("answered", results.list_answered_questions)
        }
        joint_subjects = {
            f"\n{subject.id}": subject
            for subject in self.get_or_compute(
                "subjects", partial(list_multi_question_views, results)
            )
        }
        options = {option_id: question.caption for option_id, question in questions.items()}
        options |= {
            option_id: f"{subject.kind}: {subject.title}"
            for option_id, subject in joint_subjects.items()
        }
        option_id, picker = self.compose_question_picker(options)
        if option_id in joint_subjects:
            return [picker, *self._compose_multi_question_view(joint_subjects[option_id])]
        return [picker, *self._compose_single_question_view(questions[option_id])]

    def _deanonymize_picker_option(self, option: str) -> str:
        if not option.startswith("\n"):
            return super()._deanonymize_picker_option(option)
        subject_kind, _, subject_id = option.partition(" ")
        return f"{subject_kind} {self.results.get_stored_id(subject_id)}"

    def _compose_multi_question_view(self, subject: MultiQuestionViewEntry) -> list[Block]:
        view = self.get_or_compute(("subject", subject.id), subject.build_view)
        return [
            Text(subject.title, "heading"),
            *(Text(note, "warning") for note in self.results.joint.notes),
            compose_columns(
                "subject", self.compose_charts("subject", view.plots), compose_panel_summary(view)
            ),
        ]

    def _compose_single_question_view(self, question: Question) -> list[Block]:
        results, question_id = self.results, question.id
        stored_id = results.get_stored_id(question_id)
        plot_options = PlotOptions(
            self.switch_states.get(f"log {stored_id}"),
            *(self.switch_states.get(id, False) for id in ("each", "tags")),
        )
        build_view = partial(
            get_presenter(question).build_panel_view, results, question, plot_options
        )
        view = self.get_or_compute((question_id, plot_options), build_view)
        main_plot, *other_plots = [
            *view.plots,
            *self.get_or_compute((question_id, plot_options, "extra"), view.build_extra_plots),
        ]
        main_column = self.compose_charts("first", [main_plot])
        if results.shows_corrected_answers and question.kind_definition.gives_percentiles:
            main_column += self.get_or_compute("comparison", self._compose_correction_comparison)
        main_column += compose_table(results.build_rationale_table(question_id), is_text=True)
        main_column += [
            Text(results.describe_unreleased_rationales(question_id), "quiet"),
            *self._discussion.compose(stored_id, question.unit),
        ]
        return [
            Text(results.structure.get_wording_with_condition(question_id), "heading"),
            HorizontalContainer("look", self._compose_plot_switches(stored_id, view)),
            compose_columns(
                "question",
                main_column,
                [*compose_panel_summary(view), *self.compose_charts("other", other_plots)],
            ),
        ]

    def _compose_plot_switches(self, question_id: str, view: PanelResultsView) -> list[Block]:
        if view.is_log is None:
            return []
        switches: list[Block] = [
            self.create_switch(f"log {question_id}", "Log view", view.is_log),
            self.create_switch("each", "Each expert's density", False),
        ]
        if self.results.experts_by_tag:
            switches.append(self.create_switch("tags", "A pool for each tag", False))
        return switches

    def _compose_correction_comparison(self) -> list[Block]:
        results = self.results
        notes: list[Block] = [
            Text(note, "warning")
            for note in results.corrections.list_warnings(results.display_names)
        ]
        try:
            finding = evaluate_correction(results)
        except InputError as error:
            return [*notes, Text(error.message, "quiet")]
        heading = Text("Did correcting help?", "heading")
        return [*notes, heading, Text(finding.summary), *compose_table(finding.table)]

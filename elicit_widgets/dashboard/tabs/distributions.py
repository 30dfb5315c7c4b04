"""The Distributions tab: a question's candidate fits, the choice among them, code and samples."""

from collections.abc import Callable
from functools import partial

from elicit_widgets.analysis.fitting.code_generation import LANGUAGES
from elicit_widgets.analysis.fitting.fit import Fit
from elicit_widgets.analysis.fitting.question_result import QuestionResult
from elicit_widgets.dashboard.model import DashboardModel
from elicit_widgets.dashboard.tabs.base import BaseResultsTab, compose_columns
from elicit_widgets.errors import InputError
from elicit_widgets.formats.format_names import FORMAT_NAMES
from elicit_widgets.results.fit_plots import (
    build_candidate_fits_table,
    describe_fit_tails,
    plot_candidate_fits,
)
from elicit_widgets.results.results import StudyResults
from elicit_widgets.study.family_names import BEST
from elicit_widgets.ui.blocks import (
    Block,
    CodeSnippets,
    HorizontalContainer,
    StyledContainer,
    Table,
    Text,
)

SamplesRenderer = Callable[[StudyResults, str, int, int], bytes]  # results, suffix, size, seed

_COLUMNS_HELP = (
    "A miss is the largest gap between a given and a fitted chance. SD is the standard deviation."
)
_PREVIEW_HELP = (
    "These curves are a preview, made with equal weights and no true values. The study's result "
    "can differ from them, and is shown only outside presentation mode."
)


def _parse_nonnegative_integer(text: str, label: str) -> int:
    if not (digits := "".join(text.split())).isdecimal() or len(digits) > 18:
        raise InputError(f"{label} must be a whole number, not {text!r}.")
    return int(digits)


class FittedDistributionsTab(BaseResultsTab):
    """Shows the distributions fitted to a question's result, and exports code and samples."""

    def __init__(self, model: DashboardModel, render_samples: SamplesRenderer) -> None:
        super().__init__(model)
        self._render_samples = render_samples

    def compose_body(self) -> list[Block]:
        questions = {
            question.id: question
            for question in self.get_or_compute("concluded", self.results.list_reported_quantities)
        }
        question_id, picker = self.compose_question_picker(
            {question_id: question.caption for question_id, question in questions.items()}
        )
        header = [
            picker,
            Text(self.results.structure.get_wording_with_condition(question_id), "heading"),
        ]
        try:
            outcome = self.results.get_question_result(questions[question_id])
            if not outcome.candidate_fits:
                menus = StyledContainer(
                    "choice", "fields", self._compose_source_and_family_menus(outcome)
                )
                samples = [] if self.results.hide_truths else self._compose_sample_export_form()
                return [*header, menus, Text(outcome.fit_warning, "warning"), *samples]
            plots = self.get_or_compute(
                question_id,
                lambda: plot_candidate_fits(outcome, self._get_displayed_fit(outcome)),
            )
        except InputError as error:
            return [*header, Text(error.message, "note")]
        return [
            *header,
            compose_columns(
                "fits", self._compose_fit_details(outcome), self.compose_charts("fits", plots)
            ),
        ]

    @staticmethod
    def _get_displayed_fit(outcome: QuestionResult) -> Fit:
        return outcome.fit or outcome.candidate_fits[0]

    def _compose_fit_details(self, outcome: QuestionResult) -> list[Block]:
        rows = self.get_or_compute(
            ("table", outcome.question.id),
            partial(build_candidate_fits_table, outcome, self.study.state.levels),
        )
        question_id, fit = outcome.question.id, self._get_displayed_fit(outcome)
        is_preview = self.results.hide_truths and not self._preview_equals_study_result(outcome)
        message = f"The result is {fit.formula}."
        if is_preview:
            message = f"The preview is {fit.formula}."
        if outcome.fit is None:
            code_note = "" if self.results.hide_truths else ", which the code gives,"
            message = f"No family is chosen. The best fit{code_note} is {fit.formula}."
            message += (
                " It is ranked on all the points, with a preference for light tails, so another "
                "family can have a smaller largest error."
            )
        notices: list[Block] = [Text(outcome.fit_warning, "warning")] if outcome.fit_warning else []
        if self.results.hide_truths:  # an equally weighted preview must not be exported
            notices.append(
                Text(describe_fit_tails(fit, outcome.question).replace("smooth fit", "fit"))
            )
            return [
                StyledContainer("choice", "fields", self._compose_source_and_family_menus(outcome)),
                *([Text(_PREVIEW_HELP, "warning")] if is_preview else []),
                Text(message, "note"),
                *notices,
                Table(rows),
            ]
        recalibration = (
            outcome.recalibration_comparison.describe("The result")
            if outcome.recalibration_comparison
            else ""
        )
        snippets = {title: fit.code(language, question_id) for language, title in LANGUAGES.items()}
        return [
            StyledContainer("choice", "fields", self._compose_source_and_family_menus(outcome)),
            *self.build_message_blocks(f"source {question_id}"),
            *self.build_message_blocks(f"family {question_id}"),
            Text(f"{message} {recalibration}".strip(), "note"),
            *notices,
            CodeSnippets("code", "Copy as", snippets),
            Table(rows),
            Text(_COLUMNS_HELP, "quiet"),
            *self._compose_sample_export_form(),
        ]

    def _preview_equals_study_result(self, outcome: QuestionResult) -> bool:
        """Return whether `outcome`, computed with hidden truths, equals the study's result.

        The decision depends on no truth's value.
        """
        if (
            outcome.choice.source == "consensus"
            or not outcome.question.kind_definition.gives_percentiles
        ):
            return True
        stored = self.get_or_compute(
            "stored", partial(StudyResults, self.study, round=self.model.round)
        )
        return not outcome.question.is_seed and stored.effective_weights == "equal"

    def _compose_source_and_family_menus(self, outcome: QuestionResult) -> list[Block]:
        question_id, choice = self.results.get_stored_id(outcome.question.id), outcome.choice
        sources = {"pool": "The pool", "fitted-pool": "Linear pool of the fitted curves"}
        if self.study.state.get_valid_consensus(question_id):
            sources["consensus"] = "The consensus"
        families = {"": "None: keep it as it is", BEST: "Whichever fits best"}
        families |= {fit.family: fit.title for fit in outcome.candidate_fits}
        families.setdefault(choice.family, f"{choice.family.capitalize()} (cannot be fitted)")
        choose_result = partial(self.study.choose_result, question_id)
        return [
            self.create_menu(
                f"source {question_id}", "Result", sources, choice.source, choose_result
            ),
            self.create_menu(
                f"family {question_id}",
                "Family",
                families,
                choice.family,
                lambda family: choose_result(family=family),
            ),
        ]

    def _compose_sample_export_form(self) -> list[Block]:
        def download_samples(suffix: str) -> None:
            size = _parse_nonnegative_integer(self.get_field_text("size"), "The number of draws")
            seed = _parse_nonnegative_integer(self.get_field_text("seed"), "The seed")
            self.model.download_file(
                f"samples{suffix}",
                self._render_samples(self.model.get_results_for_export(), suffix, size, seed),
            )

        fields: list[Block] = [
            self.create_field("size", "Draws", "10000"),
            self.create_field("seed", "Seed", "1"),
        ]
        buttons: list[Block] = [
            self.create_button(
                suffix,
                f"Save as {FORMAT_NAMES[suffix]}",
                partial(download_samples, suffix),
                "samples",
            )
            for suffix in (".csv", ".xlsx")
        ]
        return [
            Text("Samples of every target's result", "heading"),
            StyledContainer("samples", "narrow", fields),
            HorizontalContainer("save", buttons),
            *self.build_message_blocks("samples"),
        ]

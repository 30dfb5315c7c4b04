"""The Send and Files tabs, which export files for experts and for readers."""

from functools import partial
from pathlib import Path

from elicit_widgets.dashboard.components.name_matches import AnonymizationReviewSection
from elicit_widgets.dashboard.model import DashboardModel
from elicit_widgets.dashboard.tabs.base import BaseResultsTab
from elicit_widgets.errors import InputError, StorageError, format_error_message
from elicit_widgets.formats import writing
from elicit_widgets.formats.format_names import FORMAT_NAMES
from elicit_widgets.formatting import format_count
from elicit_widgets.report import documents, results_export
from elicit_widgets.report.feedback_sheets import (
    render_feedback_and_lock_answers,
    render_feedback_zip_and_lock_answers,
)
from elicit_widgets.report.questionnaire import render_questionnaire
from elicit_widgets.report.study_export import describe_export_result_changes
from elicit_widgets.results.results import StudyResults
from elicit_widgets.study.operations.releases import list_texts_pending_release
from elicit_widgets.ui.blocks import Block, HorizontalContainer, Text
lazy from elicit_widgets.report.expert_workbook import render_expert_workbook


class _BaseExportTab(BaseResultsTab):
    """The base class of tabs that export files for a selected expert."""

    def compose_expert_menu(self, label: str, empty_label: str) -> tuple[str, Block]:
        """Return the selected expert's id and the menu.

        The id is "" for the `empty_label` option.
        """
        options = {expert_id: expert_id for expert_id in self.results.experts} | {"": empty_label}
        selected = self.unsaved_text.get("expert")
        expert = selected if selected is not None and selected in options else next(iter(options))
        return expert, self.create_menu("expert", label, options, expert)


class SendQuestionnaireTab(_BaseExportTab):
    """Exports offline questionnaires and workbooks for experts to fill in."""

    def compose_body(self) -> list[Block]:
        if not self.results.state.questions:
            raise InputError("The study has no questions yet. Add some under Prepare.")
        expert, menu = self.compose_expert_menu("Send to", "Anyone (asks for a name)")
        controls: list[Block] = [
            menu,
            self.create_button(
                "page",
                "Questionnaire",
                partial(self._download_html_and_mark_sent, expert),
                "send",
                primary=True,
            ),
            self.create_button(
                "book",
                "Excel workbook",
                partial(self._download_workbook_and_mark_sent, expert),
                "send",
                enabled=bool(expert),
            ),
        ]
        return [
            Text("For experts who answer in their own time", "heading"),
            Text("Both work offline, and neither holds a truth. What comes back goes to Import."),
            HorizontalContainer("send", controls),
            *self.build_message_blocks("send"),
        ]

    def _download_html_and_mark_sent(self, expert: str) -> None:
        """Download the HTML questionnaire for `expert`, and record in the study that files were
        sent.
        """
        self.model.download_file(
            f"questionnaire {expert}".strip() + ".html",
            render_questionnaire(self.study, expert or None),
        )
        self.study.record_questionnaire_exported()

    def _download_workbook_and_mark_sent(self, expert: str) -> None:

        self.model.download_file(
            f"questions {expert}.xlsx", render_expert_workbook(self.study, expert)
        )
        self.study.record_questionnaire_exported()


def _add_round_suffix(results: StudyResults, stem: str) -> str:
    """Append the round to the file name `stem` unless `results` are for the latest round."""
    return stem if results.round == results.state.round else f"{stem} of round {results.round}"


class ExportFilesTab(_BaseExportTab):
    """Exports the report, the results, feedback sheets and copies of the study."""

    def __init__(self, model: DashboardModel) -> None:
        super().__init__(model)
        self._anonymity = AnonymizationReviewSection(self)

    def compose_body(self) -> list[Block]:
        return [
            *self._compose_report_section(),
            *self._anonymity.compose(),
            *self._compose_feedback_section(),
            *self._compose_study_copy_section(),
        ]

    def _download_report(self, suffix: str) -> None:
        results = self.model.get_results_for_export()
        self.model.download_file(
            _add_round_suffix(results, "report") + suffix, documents.render_report(results, suffix)
        )

    def _download_results_workbook(self) -> None:
        results = self.model.get_results_for_export()
        self.model.download_file(
            f"{_add_round_suffix(results, 'results')}.xlsx",
            results_export.serialize_results_workbook(results),
        )

    def _compose_report_section(self) -> list[Block]:
        controls: list[Block] = [
            self.create_button(
                "html", "Report", partial(self._download_report, ".html"), "documents", primary=True
            ),
            self.create_button(
                "word", "Report in Word", partial(self._download_report, ".docx"), "documents"
            ),
            self.create_button(
                "results", "Results workbook", self._download_results_workbook, "documents"
            ),
            self.create_switch(
                "names",
                "Show names, and text not yet released",
                self.model.exports_names,
                partial(setattr, self.model, "exports_names"),
            ),
        ]
        blocks = [
            Text("Report and results", "heading"),
            HorizontalContainer("documents", controls),
            *self.build_message_blocks("documents"),
        ]
        if self.model.exports_names:
            blocks.append(Text("Saved charts and samples now show names too.", "warning"))
        elif unreleased := self.get_or_compute(
            "waiting", partial(list_texts_pending_release, self.results.state)
        ):
            count_text = format_count(len(unreleased), "text")
            notice = f"The report leaves out {count_text} waiting for release under Rationales."
            blocks.append(Text(notice, "note"))
        return blocks

    def _compose_feedback_section(self) -> list[Block]:
        if not self.results.state.list_seed_respondents():
            return []
        expert, menu = self.compose_expert_menu("Feedback for", "Everyone")
        button = self.create_button(
            "sheet", "Feedback sheet", partial(self._confirm_lock_and_download_feedback, expert)
        )
        return [
            Text("Private feedback", "heading"),
            HorizontalContainer("feedback", [menu, button]),
            *self.build_message_blocks("sheet"),
        ]

    def _confirm_lock_and_download_feedback(self, expert: str) -> None:
        """Ask for confirmation, then lock the seed answers of `expert` and download the feedback
        sheet.

        An empty `expert` selects every expert.
        """

        def download_sheets() -> None:
            if expert:
                self.model.download_file(
                    f"feedback {expert}.html", render_feedback_and_lock_answers(self.study, expert)
                )
            else:
                self.model.download_file(
                    "feedback.zip", render_feedback_zip_and_lock_answers(self.study)
                )

        warning = (
            f"A sheet shows truths, so the seed answers of {expert or 'everyone'} will be locked."
        )
        self.request_confirmation(
            "sheet", warning, "Make the sheet" if expert else "Make the sheets", download_sheets
        )

    def _compose_study_copy_section(self) -> list[Block]:
        formats = {suffix: FORMAT_NAMES[suffix] for suffix in writing.WRITABLE_SUFFIXES}
        suffix = self.unsaved_text.get("format", ".elicit")
        return [
            Text("A copy of the study", "heading"),
            Text("Only a study file holds everything. Every format holds the truths.", "quiet"),
            HorizontalContainer("copy", [self.create_menu("format", "Format", formats, ".elicit")]),
            *self.get_or_compute(("format", suffix), partial(self._compose_format_notes, suffix)),
            HorizontalContainer(
                "download",
                [self.create_button("export", "Export", partial(self._download_copy, suffix))],
            ),
            *self.build_message_blocks("export"),
        ]

    def _compose_format_notes(self, suffix: str) -> list[Block]:
        """Return what an export in the format of `suffix` would change or omit."""
        try:
            warning = describe_export_result_changes(self.study, suffix)
        except (InputError, StorageError) as error:
            return [Text(format_error_message(error), "warning")]
        omissions = writing.describe_unsupported_features(self.study.state, suffix)
        blocks = [Text(warning, "warning"), Text(omissions, "note")]
        return [block for block in blocks if block.text]

    def _download_copy(self, suffix: str) -> None:
        files, notes = writing.serialize_study(self.study, f"study{suffix}")
        for name, data in files.items():
            self.model.download_file(f"copy{Path(name).suffix}", data)
        if notes:
            self.show_message("export", "\n".join(notes), "warning")

"""Builds the technical tables of the report's appendix."""

from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path

from elicit_widgets.errors import InputError
from elicit_widgets.formatting import Table, format_number
from elicit_widgets.question_views import get_presenter, list_question_details
from elicit_widgets.report.content import (
    ChartGroup,
    CodeBlock,
    DataTable,
    Heading,
    MarkdownText,
    Paragraph,
    ReportPart,
)
from elicit_widgets.report.method import list_references
from elicit_widgets.results import panel_tables, probability_tables, round_tables
from elicit_widgets.results.correction_comparison import evaluate_correction
from elicit_widgets.results.results import StudyResults
from elicit_widgets.results.validation import (
    EvaluationReport,
    evaluate_pooling_methods,
    evaluate_robustness,
)

_MAX_ROBUSTNESS_EXPERTS = 200  # a larger pool cannot depend on a single expert


def _build_evaluation_parts(
    evaluate: Callable[[], EvaluationReport],
) -> list[ReportPart]:
    """Return the summary, charts and table from `evaluate`, or [] if it raises `InputError`."""
    try:
        evaluation = evaluate()
    except InputError:
        return []  # too few seeds or experts
    return [
        Paragraph(evaluation.summary),
        ChartGroup(evaluation.plots),
        DataTable(evaluation.table),
    ]


def _build_score_sections(results: StudyResults) -> list[ReportPart]:
    parts: list[ReportPart] = [
        Heading(2, "Scores and weights"),
        DataTable(panel_tables.build_expert_ranking_table(results)),
        Paragraph(panel_tables.format_ranking_caption(results), is_aside=True),
        DataTable(panel_tables.build_classical_score_table(results)),
        Paragraph(
            (
                f"{panel_tables.SCORES_EXPLANATION} {results.panel.describe_missing_seed_effect()}"
            ).strip(),
            True,
        ),
        DataTable(panel_tables.build_pool_score_table(results)),
        Paragraph(panel_tables.format_in_sample_caveat(results), is_aside=True),
        Heading(2, "Robustness"),
        *_build_evaluation_parts(partial(evaluate_robustness, results, "questions")),
    ]
    if len(results.panel.experts) <= _MAX_ROBUSTNESS_EXPERTS:
        parts += _build_evaluation_parts(partial(evaluate_robustness, results, "experts"))
    return [
        *parts,
        Heading(2, "Out of sample"),
        *_build_evaluation_parts(partial(evaluate_pooling_methods, results)),
    ]


def _build_correction_section(results: StudyResults) -> list[ReportPart]:
    introduction = (
        "Each question's chart also shows the answers as corrected for over-precision, and their "
        "pool. The results are from the answers as stated."
    )
    return [
        Heading(2, "Stated and corrected answers"),
        Paragraph(introduction),
        *_build_evaluation_parts(partial(evaluate_correction, results)),
        *map(Paragraph, results.corrections.list_warnings(results.display_names)),
    ]


def build_validation_sections(results: StudyResults) -> list[ReportPart]:
    """Return the sections on scores, robustness, corrections, tags and rounds."""
    parts = (
        _build_score_sections(results) if results.has_percentiles and results.panel.seed_ids else []
    )
    if rows := probability_tables.build_probability_score_table(results):
        parts += [
            Heading(2, "Scores on chances"),
            DataTable(rows),
            Paragraph(probability_tables.SCORES_EXPLANATION, True),
        ]
    if results.shows_corrected_answers:
        parts += _build_correction_section(results)
    if results.has_percentiles:
        parts += [
            Heading(2, "Pools by tag"),
            DataTable(panel_tables.build_tag_percentile_table(results)),
        ]
    return [
        *parts,
        Heading(2, "Change between rounds"),
        DataTable(round_tables.build_round_comparison_table(results)),
    ]


def _build_question_table(results: StudyResults) -> Table:
    """Tabulate all questions, omitting unscored truths so that other studies can reuse them."""
    scored_seed_ids = {
        question.id for question in results.list_answered_questions() if question.is_seed
    }
    # their full text appears elsewhere
    reported_ids = {question.id for question in results.list_reported_questions()}
    rows = [["Id", "Question", "Unit", "Kind", "Details", "True value"]]
    for question in results.state.questions.values():
        truth = (
            question.kind_definition.format_truth(question)
            if question.id in scored_seed_ids
            else ""
        )
        role, details = (
            get_presenter(question).get_role_or_kind_label(question),
            ", ".join(list_question_details(question)),
        )
        has_title = question.title and not results.structure.is_grid_cell(question.id)
        label = (
            question.title
            if has_title and question.id in reported_ids
            else question.text or question.title
        )
        label = results.structure.append_parent_condition(
            results.structure.find_group_of_question(question.id), label
        )
        rows.append([question.id, label, question.unit, role, details, truth])
    used_columns = [index for index in range(len(rows[0])) if any(row[index] for row in rows[1:])]
    return [[row[index] for index in used_columns] for row in rows]


def _build_settings_table(results: StudyResults) -> Table:
    rows = [["Setting", "Value"], ["Round", str(results.round)]]
    if not results.has_percentiles:
        return rows
    rows.append(["Pool", results.pool.title])
    if results.pool.pooling_method.uses_alpha:
        rows.append(["Cut-off α", format_number(results.pool.alpha, 3)])
    if results.pool.pooling_method.is_classical or results.panel.seed_ids:
        rows.append(["Overshoot", f"{100 * results.settings.overshoot_fraction:g}%"])
    if results.panel.seed_ids:
        rows.append(["Calibration power", f"{results.settings.power:g}"])
    return rows


def _build_reproduction_script(results: StudyResults) -> str:
    """Return the Python code that reproduces the report."""
    study, settings = results.study, results.settings
    files = [path.name for path in ([study.path] if study.path else study.sources)]
    # Several files are mostly named after their experts.
    has_multiple_sources = len({Path(name).stem for name in files}) > 1
    hide_sources = (results.anonymous and has_multiple_sources) or not all(
        map(results.is_safe_to_display, files)
    )
    source = "..." if hide_sources or not files else ", ".join(map(repr, files))
    weights = (
        "{...}"
        if results.anonymous and settings.weights == "user"
        else repr(settings.weights_argument)
    )
    correction_arguments = f", show_corrected=True, method={settings.method!r}"
    if not results.shows_corrected_answers:
        correction_arguments = ""
    read_call = f"ew.read({source})"
    if results.state.corrected_by and not files:
        read_call = f"ew.corrected({read_call}, {results.state.corrected_by!r})"
    return (
        f"import elicit_widgets as ew\nstudy = {read_call}\n"
        f"ew.write_report(study, 'report.html', names={not results.anonymous}, weights={weights}, "
        f"alpha={settings.alpha!r}, overshoot={settings.overshoot!r}, power={settings.power}, "
        f"round={results.round}{correction_arguments})"
    )


def build_closing_sections(results: StudyResults) -> list[ReportPart]:
    """Return the sections on questions, settings, consent, references and reproduction."""
    return [
        Heading(2, "The questions"),
        DataTable(_build_question_table(results)),
        Heading(2, "Settings and exclusions"),
        DataTable(_build_settings_table(results)),
        DataTable(panel_tables.build_exclusion_table(results)),
        Paragraph(" ".join(results.state.describe_unscored_answers(results.display_names))),
        Heading(2, "Consent"),
        MarkdownText(results.state.consent),
        Heading(2, "References"),
        *map(Paragraph, list_references(results)),
        Heading(2, "To reproduce this report"),
        Paragraph(f"With elicit_widgets {version('elicit_widgets')}:"),
        CodeBlock(_build_reproduction_script(results)),
    ]

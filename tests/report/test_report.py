"""Tests of the HTML and Word reports and of the feedback sheet."""

import html
import re
import subprocess
from pathlib import Path

import docx
import pytest

import elicit_widgets as ew
from tests.helpers.pages import (
    get_page_text,
    list_page_labels,
    open_dashboard_page,
    press_buttons,
    select_option,
)
from tests.helpers.programs import find_program


def read_html_text(path):
    page = re.sub(r"<(style|svg).*?</\1>", "", Path(path).read_text("utf-8"), flags=re.S)
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", page)).split())


def render_report_text(study, **options):
    ew.write_report(study, "report.html", **options)
    return read_html_text("report.html")


@pytest.fixture
def workshop_study():
    study = ew.simulated_workshop(4, 6, 2)
    study.configure(briefing="Read **this**.\n\n- and that", summary="Simulated 2 found it *deep*.")
    study.set_comment("T1", "A comment <script>")
    study.answer("Simulated 1", "T1", (4, 9, 22), rationale="Two nearby wells")
    study.answer("Simulated 3", "T1", (5, 9, 30), rationale="Kept private")
    study.release("Simulated 1", "T1")
    return study


def test_report_starts_with_results_and_ends_with_tables(workshop_study):
    text = render_report_text(workshop_study)
    headings = re.findall("<h2[^>]*>(.*?)</h2>", Path("report.html").read_text("utf-8"))
    assert headings == ["Summary", "What the experts were told", "Method", "Results", "Appendix"]
    low, median, high = (f"{value:.3g}" for value in ew.pool(workshop_study).percentiles.loc["T1"])
    assert f"{low} {median} {high} m 4 " in text.partition("Read this")[0]
    assert f"The middle value is {median} m, with a 90% range from {low} m to {high} m." in text
    assert "[…] found it deep" in text and "A comment <script>" in text
    assert "Two nearby wells" in text and "Kept private" not in text
    assert text.index("Exact calibration") > text.rindex("Appendix")


def test_method_section_reflects_settings(workshop_study):
    def get_method_text():
        return (
            render_report_text(workshop_study).partition("Experts gave")[2].partition("Results")[0]
        )

    assert "predictive pool" in get_method_text() and "have no weight" not in get_method_text()
    workshop_study.configure(weights="global", alpha=0.01)
    workshop_study.exclude(expert="Simulated 4", reason="Left early")
    assert "predictive" not in get_method_text() and "leaves out 1 expert" in get_method_text()
    assert "Experts with a calibration below 0.01 have no weight." in get_method_text()


@pytest.mark.parametrize("weights", ["predictive", "global"])
def test_report_without_seeds_omits_scores(weights):
    study = ew.simulated_workshop(3, 0, 2)
    study.configure(weights=weights)
    text = render_report_text(study)
    assert "the experts were not scored" in text and "cannot be tested" in text
    for unexpected_text in ("Global", "Calibration", "Hanea", " – ", "Add "):
        assert unexpected_text not in text


def test_docx_report_matches_html_headings_tables_and_charts(workshop_study):
    text = render_report_text(workshop_study)
    page = Path("report.html").read_text("utf-8")
    ew.write_report(workshop_study, "report.docx")
    document = docx.Document("report.docx")
    headings = [
        paragraph.text
        for paragraph in document.paragraphs
        if paragraph.style.name.startswith("Heading")
    ]
    assert headings == list(map(html.unescape, re.findall("<h[234][^>]*>(.*?)</h", page)))
    nested_tables = [
        nested_table
        for table in document.tables
        for cell in table.rows[0].cells
        for nested_table in cell.tables
    ]
    tables = [
        table for table in document.tables + nested_tables if "<w:drawing" not in table._tbl.xml
    ]
    assert (len(tables), len(document.inline_shapes)) == (page.count("<table"), page.count("<svg"))
    for table in tables:
        assert " ".join(" ".join(cell.text for cell in table.rows[-1].cells).split()) in text
    assert [
        run.text for paragraph in document.paragraphs for run in paragraph.runs if run.bold
    ] == ["this"]
    assert "Simulated 2" not in document.element.xml and "Kept private" not in document.element.xml


def test_libreoffice_renders_docx_report_with_charts(workshop_study, tmp_path):
    ew.write_report(workshop_study, "report.docx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = [find_program("soffice"), profile, "--headless", "--convert-to", "pdf", "report.docx"]
    subprocess.run(command, check=True, capture_output=True, timeout=120)
    image_list = subprocess.check_output(
        [find_program("pdfimages"), "-list", "report.pdf"], text=True
    )
    assert len(re.findall(r"\d image ", image_list)) == len(
        docx.Document("report.docx").inline_shapes
    )
    pdf_text = subprocess.check_output([find_program("pdftotext"), "report.pdf", "-"], text=True)
    assert "Two nearby wells" in pdf_text


def test_feedback_sheet_lists_questions_answers_and_truths(study):
    study.answer("E1", "depth", (3, 10, 40)), study.answer("E2", "depth", (7, 77, 777))
    ew.write_feedback(study, "E1", "sheet.html")
    text = read_html_text("sheet.html")
    assert re.search(r"How deep\? 3\D+10\D+40\D+12.537 m yes", text) and "777" not in text


def test_named_report_omits_withheld_rationale(workshop_study):
    workshop_study.answer("Simulated 4", "T1", (5, 9, 30), rationale="Not yet read")
    workshop_study.withhold("Simulated 3", "T1")
    text = render_report_text(workshop_study, names=True)
    assert "Not yet read" in text and "Kept private" not in text


def test_report_redacts_name_in_email_and_dashboard_lists_match(workshop_study):
    workshop_study.rename_expert("Simulated 1", "Hill Wellington")
    workshop_study.configure(summary="Ask jhill@example.org or wellington about the hill.")
    assert "Ask […] or […] about the hill." in render_report_text(workshop_study)
    control_labels = list_page_labels(open_dashboard_page(workshop_study, "Files"))
    assert {"Keep “jhill@example.org” here", "Keep “wellington” here"} <= set(control_labels)


def test_tag_pool_omits_question_with_single_answer(workshop_study):
    workshop_study.add_question("lone")
    for index in (5, 6):
        for question in ("T1", "T2"):
            workshop_study.answer(f"Simulated {index}", question, (1, 2, index))
    for index in (1, 2, 3):
        workshop_study.tag_expert(f"Simulated {index}", "industry")
    workshop_study.answer("Simulated 1", "lone", (30, 37, 50))
    workshop_study.answer("Simulated 4", "lone", (1, 2, 3))
    by_tag = render_report_text(workshop_study).partition("Pools by tag")[2]
    assert re.search(r"T2 [\d. /]+ lone [-\d. /]+ – ", by_tag)
    workshop_study.set_presentation_mode(True)
    page = open_dashboard_page(workshop_study, "Questions")
    press_buttons(page, "A pool for each tag")
    assert "industry" in get_page_text(page)
    select_option(page, "Question", "lone")
    assert "industry" not in get_page_text(page)


def test_summary_identifies_consensus_and_round(workshop_study):
    workshop_study.set_consensus("T2", (1, 2, 3)), workshop_study.choose_result("T2", "consensus")
    assert re.search(
        "For “T2: [^”]+”, the result is instead the group's own", render_report_text(workshop_study)
    )
    workshop_study.open_round()
    assert "Round 1 of 2, and not the final results" in render_report_text(workshop_study, round=1)
    workshop_study.edit_question("T1", text="Something else?", answers="ask-again")
    workshop_study.answer("Simulated 1", "T1", (1, 2, 3))
    assert "A comment" not in render_report_text(
        workshop_study
    ) and "final results" not in render_report_text(workshop_study)


def test_docx_lists_restart_numbering(workshop_study):
    workshop_study.configure(summary="1. a\n2. b\n   - c", briefing="1. d")
    ew.write_report(workshop_study, "report.docx")
    items = {paragraph.text: paragraph for paragraph in docx.Document("report.docx").paragraphs}
    first, second, other_list = (items[text]._p.pPr.numPr.numId.val for text in "abd")
    assert first == second != other_list and items["c"].style.name == "List Bullet 2"


def test_summary_includes_pooled_interval_probabilities():
    study = ew.Study()
    study.add_question("years", cuts=[2], unit="years")
    study.answer("E1", "years", {"A": 0.3, "B": 0.7})
    low, high = ew.pool(study).outcome_probabilities
    summary = render_report_text(study).partition("Experts are shown")[0]
    assert f"less than 2 years: {low:.0%}; more than 2 years: {high:.0%}" in summary


def test_report_plots_chosen_distribution_and_lists_cited_sources():
    study = ew.Study()
    study.add_question("nests", kind="four-step")
    study.answer("E1", "nests", {"low": 4, "high": 10, "best": 6, "confidence": 0.6})
    study.choose_result("nests", family="gamma")
    body, _, references = render_report_text(study).partition("References")
    assert "Speirs-Bridge" in body and "Speirs-Bridge, A." in references
    charts = re.findall("<svg.*?</svg>", Path("report.html").read_text("utf-8"), re.S)
    (densities,) = [chart for chart in charts if "<title>Densities" in chart]
    assert "Gamma" in densities and "stroke-dasharray" not in densities


def test_positive_answers_get_nonnegative_axis_and_consistent_notation():
    study = ew.Study()
    study.add_question("mass")
    study.answer("E1", "mass", (2e8, 4e11, 9e11))
    study.configure(weights="equal")
    assert "a 90% range from 2e8 to 9e11" in render_report_text(study)
    assert not re.search(">-\\d", Path("report.html").read_text("utf-8"))


def test_report_states_interval_weighting_and_docx_uses_nonbreaking_minus(workshop_study):
    (
        workshop_study.add_question("change"),
        workshop_study.answer("Simulated 1", "change", (-9, -4, 2)),
    )
    assert "The pool is their mean, with the study's weights." in render_report_text(workshop_study)
    assert "The pool is their mean." in render_report_text(workshop_study, weights="equal")
    ew.write_report(workshop_study, "report.docx")
    text_runs = re.findall("<w:t[ >][^<]*", docx.Document("report.docx").element.xml)
    assert not [run for run in text_runs if re.search(r"[ >]-\d", run) and "import" not in run]
    assert "noBreakHyphen" in docx.Document("report.docx").element.xml


def test_report_and_feedback_sheet_agree_on_overconfidence():
    study = ew.Study()
    for question_id, truth in zip("abcd", (2, 7, 8, 9), strict=True):
        study.add_question(question_id, truth=truth), study.answer("E1", question_id, (1, 2, 3))
    ew.write_feedback(study, "E1", "sheet.html")
    assert "You are over-confident" in read_html_text("sheet.html")
    assert "1 of 4 (25%) Over-confident" in render_report_text(study)

"""Contract tests for question kinds. A new kind adds an entry to `SAMPLES` and must pass them."""

import ast
import graphlib
import io
import re
from pathlib import Path
from typing import NamedTuple

import msgspec
import openpyxl
import pytest

import elicit_widgets as ew
from elicit_widgets.dashboard.prepare.question_editor import (
    collect_field_specs,
    parse_question_form_cells,
    question_to_text_cells,
)
from elicit_widgets.formats.tables.kinds import CODECS
from elicit_widgets.interview.session import InterviewSession
from elicit_widgets.question_views import PRESENTERS, create_answer_form
from elicit_widgets.question_views.presenter import PlotOptions
from elicit_widgets.report import documents, results_export
from elicit_widgets.report.expert_workbook import render_expert_workbook
from elicit_widgets.report.questionnaire import render_questionnaire
from elicit_widgets.results.results import StudyResults
from elicit_widgets.study.kinds import KINDS
from elicit_widgets.study.kinds.base import QuestionKind
from elicit_widgets.ui import commands


class KindSample(NamedTuple):
    """The question options and example answers with which one kind is tested."""

    options: dict
    answer: object
    invalid_answer: object
    converted_answer: object  # after a unit conversion with factor 1000
    workbook_inputs: tuple = (10, 30, 20)


SAMPLES = {
    "percentiles": KindSample({"overshoot": 0.2}, (3, 10, 40), (10, 3, 40), (3000, 10_000, 40_000)),
    "intervals": KindSample({"cuts": [5]}, {"A": 0.2, "B": 0.7}, {"A": 2}, {"A": 0.2, "B": 0.7}),
    "roulette": KindSample({"cuts": [10, 20], "bounds": (0, 50)}, (1, 5, 0), (1, -5, 0), (1, 5, 0)),
    "histogram": KindSample(
        {"cuts": [10, 15, 30]},
        (0.1, 0.355, 0.0, 0.545),
        (0.1, 0.3, 0.0, 0.5),
        (0.1, 0.355, 0.0, 0.545),
        (25,),
    ),
    "four-step": KindSample(
        {"count": False},
        {"low": 3, "high": 40, "best": 10, "confidence": 0.8},
        (3, 40, 50, 0.8),
        {"low": 3000, "high": 40_000, "best": 10_000, "confidence": 0.8},
        (10, 30, 20, 80),
    ),
    "event": KindSample({"truth": "yes"}, (0.002,), 1.2, (0.002,)),
    "statement": KindSample({"truth": False}, (0.75,), -0.1, (0.75,)),
    "dependence": KindSample({"between": ("a", "b")}, (0.8,), 1.5, (0.8,)),
}
QUANTITY_OPTIONS = {"unit": "m", "truth": 12.537, "sign": "positive"}


def get_question_options(kind):
    return (QUANTITY_OPTIONS if KINDS[kind].is_quantity else {}) | SAMPLES[kind].options


def test_every_kind_is_in_each_registry():
    assert list(KINDS) == list(PRESENTERS) and set(KINDS) == set(CODECS) == set(SAMPLES)


@pytest.fixture(params=KINDS)
def kind(request):
    return request.param


@pytest.fixture
def answered_study(kind, tmp_path):
    study = ew.Study(tmp_path / "s.elicit")
    study.add_question("a"), study.add_question("b")
    options = get_question_options(kind)
    study.add_question("q", "How far?", kind=kind, title="Far", section="One", **options)
    study.reorder(["q", "a", "b"])
    study.add_expert("Silent")
    study.answer("E1", "q", SAMPLES[kind].answer, rationale="Because")
    study.bookmark("E1", "q")
    return study


def get_valid_value(study, expert="E1"):
    return study.get_current_state().get_valid_answer(expert, "q").value


def test_valid_answer_is_stored_and_invalid_answer_is_rejected(answered_study, kind):
    for invalid in (SAMPLES[kind].invalid_answer, "words", [[1]]):
        with pytest.raises(ew.InputError):
            answered_study.answer("E1", "q", invalid)
    reloaded = ew.Study(answered_study.path)
    assert reloaded.questions == answered_study.questions and reloaded.questions["q"].kind == kind
    assert get_valid_value(reloaded) == SAMPLES[kind].answer


def test_unit_change_converts_answer(answered_study, kind):
    answered_study.edit_question("q", unit="mm", answers="convert", factor=1000)
    assert get_valid_value(ew.Study(answered_study.path)) == SAMPLES[kind].converted_answer


@pytest.mark.parametrize("other", KINDS)
def test_answer_is_invalid_after_kind_change(answered_study, kind, other):
    answered_study.edit_question("q", kind=other, **{"truth": None} | get_question_options(other))
    assert (answered_study.state.get_valid_answer("E1", "q") is None) == (other != kind)
    assert InterviewSession(answered_study, "E1").screen.form.content.is_empty == (other != kind)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_question_and_answer_round_trip_through_table(answered_study, kind, tmp_path, suffix):
    ew.write(answered_study, tmp_path / f"s{suffix}")
    reloaded = ew.read(tmp_path / f"s{suffix}")
    assert (
        reloaded.questions == answered_study.questions
        and get_valid_value(reloaded) == SAMPLES[kind].answer
    )


def test_form_round_trips_answer_and_excludes_truth(answered_study, kind):
    session = InterviewSession(answered_study, "E1", live=True)
    form = session.screen.form
    assert "12.537" not in str(session.screen.to_json())
    assert session.screen.plots or form.overlay or not KINDS[kind].is_quantity
    assert b"12.537" not in render_questionnaire(answered_study, "E1")
    session.handle_command(commands.WithdrawAnswer("q"))
    session.handle_command(
        msgspec.convert(
            msgspec.to_builtins(commands.EditAnswer("q", form.content)), commands.EditAnswer
        )
    )
    assert get_valid_value(answered_study) == SAMPLES[kind].answer
    controls = Path(ew.__file__).with_name("static").joinpath("widgets.js").read_text("utf-8")
    assert re.search(rf'case ?"{form.spec["kind"]}"', controls)


def test_filled_workbook_merges_into_study(answered_study, kind, tmp_path):
    question = answered_study.questions["q"]
    sheet = PRESENTERS[kind].build_answer_sheet(answered_study.state, [question], "Silent", {})
    workbook = openpyxl.load_workbook(io.BytesIO(render_expert_workbook(answered_study, "Silent")))
    for row in workbook[sheet.title].iter_rows(min_row=2, max_row=len(sheet.rows)):
        for column, number in zip(sheet.input_columns, SAMPLES[kind].workbook_inputs, strict=False):
            row[column].value = number
    workbook.save(tmp_path / "back.xlsx")
    assert ew.merge(answered_study, tmp_path / "back.xlsx").added == [("Silent", "q")]
    content = create_answer_form(answered_study.state, question, "Silent").build_form_content(
        answered_study.state.get_latest_answer("Silent", "q")
    )
    assert content.finished


def test_question_appears_in_dashboard_report_and_results(answered_study, kind):
    results, presenter = StudyResults(answered_study), PRESENTERS[kind]
    assert presenter.build_panel_view(results, answered_study.questions["q"], PlotOptions()).plots
    assert ew.Dashboard(answered_study, tab="Questions").page.figures
    report = documents.render_report(results).decode()
    assert (
        presenter.get_report_heading(answered_study.questions["q"]) in report
        and "Because" in report
    )
    assert documents.render_report(results, ".docx")
    assert results_export.build_result_sheets(results)


def test_question_editor_has_every_field_of_kind(answered_study, kind):
    question, presenter = answered_study.questions["q"], PRESENTERS[kind]
    cells = question_to_text_cells(question)
    assert {*presenter.fields, *presenter.advanced_fields, *cells} <= set(collect_field_specs())
    assert parse_question_form_cells(None, cells.pop("question"), cells, kind) == question


def test_codec_has_columns_for_every_spec_field(kind):
    fields = tuple(columns.field for columns in CODECS[kind].field_columns)
    assert fields == KINDS[kind].spec.__struct_fields__


def test_spec_defaults_are_question_defaults(kind):
    """This fails if two specs declare one field with different defaults."""
    spec_type = KINDS[kind].spec
    assert ew.Question.from_fields_without_validation(id="q", kind=kind).spec == spec_type()


PACKAGE_DIRECTORY = Path(ew.__file__).parent
# The modules that may branch on a kind: each kind's own, and the analyses of particular kinds.
KIND_SPECIFIC_MODULES = re.compile(
    r"(study|formats/tables)/kinds/(?!base|fields)"
    r"|question_views/(percentiles|intervals|roulette|histogram|four_step|event|dependence)"
    r"|analysis/(intervals|probabilities)\.py"
)
# The fields on which a general module may branch. The study tracks references to question ids and
# outcome names, and the trainer scores events.
ALLOWED_FIELD_CHECKS = {
    "study/": {"between", "outcomes"},
    "formats/merge/file_groups.py": {"between"},
    "training/": {"outcomes"},
}


def parse_modules(directory):
    """Return the syntax tree of each module in `directory`, by path relative to the package."""
    return {
        path.relative_to(PACKAGE_DIRECTORY).as_posix(): ast.parse(path.read_text("utf-8"))
        for path in directory.rglob("*.py")
    }


def find_kind_checks(tree):
    """Return the kind names, kind classes and implying fields on which `tree` branches."""
    class_names = {base.__name__ for kind in KINDS.values() for base in type(kind).__mro__}
    class_names -= {base.__name__ for base in QuestionKind.__mro__}
    implying_fields = {kind.implied_by for kind in KINDS.values()}
    checks, conditions = set(), []
    for node in ast.walk(tree):
        match node:
            case ast.Compare() | ast.Call(func=ast.Name("isinstance")) | ast.Match():
                operands = list(ast.walk(node))
                checks |= {getattr(operand, "id", "") for operand in operands} & class_names
                if any(
                    "kind" in (getattr(operand, "attr", ""), getattr(operand, "id", ""))
                    for operand in operands
                ):
                    checks |= {
                        operand.value for operand in operands if isinstance(operand, ast.Constant)
                    } & set(KINDS)
            case ast.If(test) | ast.IfExp(test) | ast.UnaryOp(ast.Not(), test):
                conditions.append(test)
            case ast.BoolOp(values=tests) | ast.comprehension(ifs=tests):
                conditions += tests
            case ast.Call(ast.Name("all" | "any" | "bool"), tests):
                conditions += tests
    fields = {condition.attr for condition in conditions if isinstance(condition, ast.Attribute)}
    return checks | (fields & implying_fields)


@pytest.mark.parametrize(
    "template",
    [
        "question.kind == {name!r}",
        "kind in ({name!r},)",
        "question.kind != {class_name}.name",
        "isinstance(definition, {class_name})",
    ],
)
def test_guard_detects_check_on_kind(kind, template):
    source = template.format(name=kind, class_name=type(KINDS[kind]).__name__)
    assert find_kind_checks(ast.parse(source))


def test_kind_checks_occur_only_in_kind_specific_modules():
    violations = {}
    for path, tree in parse_modules(PACKAGE_DIRECTORY).items():
        checks = set() if KIND_SPECIFIC_MODULES.match(path) else find_kind_checks(tree)
        for prefix, fields in ALLOWED_FIELD_CHECKS.items():
            if path.startswith(prefix):
                checks -= fields
        if checks:
            violations[path] = checks
    assert violations == {}


@pytest.mark.parametrize("directory", ["study", "formats/tables"])
def test_kind_modules_are_in_no_import_cycle(directory):
    """Lazy imports and imports inside functions count."""
    imports = {
        "elicit_widgets." + re.sub(r"(/__init__)?\.py", "", path).replace("/", "."): {
            node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)
        }
        for path, tree in parse_modules(PACKAGE_DIRECTORY / directory).items()
        if re.search(r"kinds/|tables/|study/(question|answer)\.py", path)
    }
    assert len(imports) > len(KINDS)
    graphlib.TopologicalSorter(imports).prepare()  # raises CycleError

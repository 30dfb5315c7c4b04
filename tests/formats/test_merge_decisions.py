"""Tests of a merge's change kinds, its queries, and files whose age is unclear."""

import io
import shlex
import zipfile

import openpyxl
import pytest
from typer.testing import CliRunner

import elicit_widgets as ew
from elicit_widgets.cli import app
from elicit_widgets.formats.import_choices import format_keyword
from elicit_widgets.formats.merge.conflicts import CONFLICT_REASON, RESET_REASON
from elicit_widgets.formats.merge.policy import CHANGE_KIND_LABELS
from tests.helpers.files import (
    LONG_HEADER,
    get_percentiles_by_pair,
    get_time_from_now,
    load_expert_workbook,
    save_filled_workbook,
    write_text_file,
)
from tests.study.test_undo import create_source_study, get_comparable_state

ALL_ROWS = dict.fromkeys(("flow", "depth", "share"), (1, 2, 3))


def create_study_and_source(is_prepared):
    """Return a study, and a source that holds changes of several kinds for it."""
    study, source = ew.Study(), create_source_study()
    source.answer("own 1", "imported b", None, rationale="Not my field")
    source.answer("imported 2", "own a", (10, 20, 30), rationale="Wells", round=1)
    source.release("imported 2", "own a")
    if is_prepared:
        study.add_question("own a", unit="m")
        for expert_id in ("own 1", "own 2"):
            study.answer(expert_id, "own a", (1, 2, 3))
        source.answer("own 1", "own a", (11, 21, 31), round=1)
        source.answer("own 2", "own a", None, round=1)
    return study, source


def get_effective_state(study):
    state = get_comparable_state(study)
    for name in ("merges", "import_choices", "import history"):
        del state[name]
    answers = {
        pair: [(answer.round, answer.value) for answer in history]
        for pair, history in state["answers"].items()
    }
    return state | {"experts": sorted(state["experts"]), "answers": answers}


@pytest.mark.parametrize("kind", CHANGE_KIND_LABELS)
def test_left_out_kind_is_listed_and_taken_by_later_merge(kind):
    study, source = create_study_and_source(is_prepared=kind in ("changed-answers", "withdrawals"))
    expected = study.copy()
    complete = ew.merge(expected, source, add_questions=True)
    partial = ew.merge(study, source, add_questions=True, leave_out=[kind])
    assert partial.declined[kind] and kind in complete.taken and kind not in partial.taken
    assert f"leave out {CHANGE_KIND_LABELS[kind]}" in repr(partial).replace("these ", "")
    assert kind in ew.merge(study, source, add_questions=True).taken
    assert get_effective_state(study) == get_effective_state(expected)


def test_left_out_workbook_withdrawal_is_taken_by_later_merge(study, tmp_path):
    workbook = load_expert_workbook(study, "A")
    ew.merge(study, save_filled_workbook(workbook, tmp_path / "a.xlsx", **ALL_ROWS))
    path = save_filled_workbook(workbook, tmp_path / "a.xlsx", flow=[None] * 3, depth=(4, 5, 6))
    merged = ew.merge(study, path, leave_out="withdrawals")
    assert merged.left_out == {"you chose to leave out withdrawals": [("A", "flow")]}
    assert merged.changed == [("A", "depth")] and len(get_percentiles_by_pair(study)) == 3
    assert ew.merge(study, path).withdrawn == [("A", "flow")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"leave_out": ["answers"]}, "leave_out must be one of"),
        ({"take": ("A", "flow")}, "take must list"),
        ({"take": [("Z", "flow")]}, "no expert 'Z'"),
        ({"newer": "u.csv"}, "newer must be one of 't.csv'"),
        ({"add_questions": ["rain"]}, "add_questions names rain"),
    ],
)
def test_invalid_decision_is_rejected(study, tmp_path, arguments, message):
    with pytest.raises(ew.InputError, match=message):
        ew.merge(
            study, write_text_file(tmp_path, "t.csv", LONG_HEADER + "A,flow,1,2,3"), **arguments
        )
    assert ew.Study(study.path).experts == []


@pytest.fixture
def undated_workbooks(study, tmp_path):
    """Return the paths of an older and a newer copy of one workbook, with no save time."""
    workbook = load_expert_workbook(study, "A")
    return [
        remove_document_properties(save_filled_workbook(workbook, tmp_path / name, flow=values))
        for name, values in (("old.xlsx", (1, 2, 3)), ("new.xlsx", (4, 5, 6)))
    ]


def remove_document_properties(path):
    with (
        zipfile.ZipFile(io.BytesIO(path.read_bytes())) as source,
        zipfile.ZipFile(path, "w") as target,
    ):
        for name in source.namelist():
            if not name.startswith("docProps/"):
                target.writestr(name, source.read(name))
    return path


def test_undated_workbook_copy_is_conflict(study, undated_workbooks):
    old_path, new_path = undated_workbooks
    ew.merge(study, new_path)
    assert ew.merge(study, old_path).left_out == {CONFLICT_REASON: [("A", "flow")]}
    assert get_percentiles_by_pair(study) == {("A", "flow"): [4, 5, 6]}


@pytest.mark.parametrize("step", [1, -1])
def test_undated_workbook_copies_in_one_merge_need_newer(study, undated_workbooks, step):
    with pytest.raises(ew.InputError, match=r"newer=\['new.xlsx'\] \(--newer new.xlsx\)"):
        ew.merge(study, undated_workbooks[::step])
    ew.merge(study, undated_workbooks[::step], newer="new.xlsx")
    assert get_percentiles_by_pair(study) == {("A", "flow"): [4, 5, 6]}


def test_undated_workbook_replaces_answer_from_before_it_was_sent(study, tmp_path):
    study.answer("A", "flow", (1, 2, 3))
    path = save_filled_workbook(
        load_expert_workbook(study, "A"), tmp_path / "a.xlsx", flow=(7, 8, 9)
    )
    assert ew.merge(study, remove_document_properties(path)).changed == [("A", "flow")]


@pytest.mark.filterwarnings("ignore::elicit_widgets.FileNote")
@pytest.mark.parametrize("suffix", [".xlsx", ".json", ".csv", ".dtt"])
def test_old_export_does_not_revert_correction(study, tmp_path, suffix):
    rows = f"A,flow,1,{7 / 3},3\nA,depth,1,{7 / 3},3"
    ew.merge(study, write_text_file(tmp_path, "a.csv", LONG_HEADER + rows))
    ew.write(study, export_path := tmp_path / f"export{suffix}")
    ew.merge(study, write_text_file(tmp_path, "fix.csv", LONG_HEADER + "A,flow,4,5,6"))
    merged = ew.merge(study, export_path)
    assert merged.left_out == {CONFLICT_REASON: [("A", "flow")]} and not merged.changed


def test_old_export_does_not_revert_corrected_rationale(study, tmp_path):
    ew.merge(study, write_text_file(tmp_path, "a.csv", LONG_HEADER + "A,flow,1,2,3,Wels"))
    ew.write(study, tmp_path / "export.csv")
    ew.merge(study, write_text_file(tmp_path, "fix.csv", LONG_HEADER + "A,flow,1,2,3,Wells"))
    assert list(ew.merge(study, tmp_path / "export.csv").left_out) == [CONFLICT_REASON]


@pytest.mark.parametrize("is_prefilled", [False, True])
def test_correction_in_first_sent_workbook_is_one_change(study, tmp_path, is_prefilled):
    if is_prefilled:
        for question_id in ALL_ROWS:
            study.answer("A", question_id, (7, 8, 9))
        study.open_round()
    sent_path = save_filled_workbook(load_expert_workbook(study, "A"), tmp_path / "sent.xlsx")
    first_path, second_path = (
        save_filled_workbook(
            openpyxl.load_workbook(sent_path),
            tmp_path / f"{delay}.xlsx",
            get_time_from_now(delay),
            **rows,
        )
        for delay, rows in ((60, ALL_ROWS), (120, {"flow": (4, 5, 6)}))
    )
    ew.merge(study, first_path)
    merged = ew.merge(study, second_path, force=True)
    assert merged.changed == [("A", "flow")] and not merged.withdrawn
    assert merged.left_out == {RESET_REASON: [("A", "depth"), ("A", "share")]}
    assert not ew.merge(study, second_path).has_changes
    taken = ew.merge(study, second_path, take=[("A", "depth")])
    assert taken.withdrawn + taken.changed == [("A", "depth")]


def test_merge_of_questions_names_them(study, tmp_path):
    merged = ew.merge(study, write_text_file(tmp_path, "q.csv", "question,text\nx,X?\ny,Y?"))
    assert (
        repr(merged).splitlines()[0]
        == merged.files[0].format_summary()
        == "2 questions added: x and y."
    )


@pytest.mark.parametrize(
    ("message", "texts"),
    [
        ("Which question is 'Q 1'?", [LONG_HEADER + "Anna Berg,Q 1,7,8,9"]),
        ("Which question is 'flow'?", ["expert,question,text,p5,p50,p95\nB,flow,Cars?,7,8,9"]),
        ("Who is 'A. Berg'?", [LONG_HEADER + "A. Berg,depth,7,8,9"]),
        ("Which unit does 0.csv", ["expert,question,unit,p5,p50,p95\nB,depth,ft,7,8,9"]),
        ("Which is newer", [LONG_HEADER + "B,flow,1,2,3", LONG_HEADER + "B,flow,7,8,9"]),
        ("Should 0.csv replace", [LONG_HEADER + "Anna Berg,flow,1,2,3"]),
    ],
)
def test_printed_arguments_settle_each_query(study, tmp_path, message, texts):
    study.answer("Anna Berg", "flow", (1, 2, 3))
    study.answer("Anna Berg", "flow", (4, 5, 6))
    study.edit_question("flow", text="What flow?")
    paths = [write_text_file(tmp_path, f"{index}.csv", text) for index, text in enumerate(texts)]
    command = ["convert", *map(str, paths), "--merge", "--dry-run", "-o", str(study.path)]
    (query,) = ew.merge(study, paths, dry_run=True).queries
    output = CliRunner().invoke(app, command).output
    assert query.message.startswith(message) and query.choices
    for arguments in query.choices.values():
        (keyword_text,) = [format_keyword(*item) for item in arguments.items()]
        assert keyword_text in output
        settled = ew.merge(study, paths, dry_run=True, **arguments)
        assert settled.has_changes and not settled.queries and not settled.faults
        options = shlex.split(keyword_text.rpartition(" (")[2].removesuffix(")"))
        assert repr(settled) in CliRunner().invoke(app, [*command, *options]).output


def test_command_leaves_out_kind_and_previews_undo(study, tmp_path):
    study.add_expert("A")
    path = write_text_file(tmp_path, "t.csv", LONG_HEADER + "A,flow,1,2,3\nB,flow,1,2,3")
    arguments = ["convert", str(path), "--merge", "-o", str(study.path)]
    CliRunner().invoke(app, [*arguments, "--leave-out", "new-experts"])
    output = CliRunner().invoke(app, ["undo-merge", str(study.path), "--dry-run"]).output
    assert "Answers (1): A on flow" in output
    assert get_percentiles_by_pair(study) == {("A", "flow"): [1, 2, 3]}

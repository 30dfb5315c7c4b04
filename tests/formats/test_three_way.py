"""Tests of the three-way merge: repeated files, late files, withdrawals and undo."""

import shutil
import subprocess
import tempfile
from datetime import timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import elicit_widgets as ew
from elicit_widgets.formats.merge.conflicts import CONFLICT_REASON
from elicit_widgets.formats.merge.file_questions import (
    DIFFERENT_TEXT_REASON,
    QUESTION_CHANGED_REASON,
    UNKNOWN_UNIT_REASON,
)
from tests.helpers.files import (
    FORM_HEADER,
    LONG_HEADER,
    get_percentiles_by_pair,
    get_time_from_now,
    load_expert_workbook,
    save_filled_workbook,
    write_answer_file,
    write_text_file,
)

EMPTY_ANSWER = (None, None, None)


def get_flow_answer(study, expert="A"):
    return get_percentiles_by_pair(study).get((expert, "flow"))


@pytest.mark.parametrize("filename", ["export.csv", "export (1).csv"])
@pytest.mark.parametrize("times", [("2020-01-12 09:30", "2020-01-13 09:30"), ("", "")])
def test_extended_export_reverts_nothing(study, tmp_path, filename, times):
    rows = FORM_HEADER + f"{times[0]},A,1,2,3\n"
    ew.merge(study, write_text_file(tmp_path, "export.csv", rows))
    study.open_round()
    study.answer("A", "flow", (4, 5, 6))
    merged = ew.merge(study, write_text_file(tmp_path, filename, rows + f"{times[1]},B,7,8,9\n"))
    assert (get_flow_answer(study), merged.added, merged.changed) == (
        [4, 5, 6],
        [("B", "flow")],
        [],
    )


def test_renamed_undated_export_does_not_revert_other_file(study, tmp_path):
    rows = LONG_HEADER + "A,flow,1,2,3\nB,flow,1,2,3\n"
    ew.merge(study, write_text_file(tmp_path, "all.csv", rows))
    ew.merge(study, write_text_file(tmp_path, "a.csv", LONG_HEADER + "A,flow,4,5,6\n"))
    renamed_export = write_text_file(tmp_path, "all (1).csv", rows + "C,flow,7,8,9\n")
    assert ew.merge(study, renamed_export).left_out == {
        CONFLICT_REASON: [("A", "flow")]
    } and get_flow_answer(study) == [4, 5, 6]
    assert ew.merge(study, renamed_export, force=True).changed == [("A", "flow")]


def test_old_workbook_merged_with_other_file_reverts_nothing(study, tmp_path):
    old_path = save_filled_workbook(
        load_expert_workbook(study, "A"), tmp_path / "a.xlsx", flow=(1, 2, 3)
    )
    ew.merge(study, old_path)
    study.open_round()
    study.answer("A", "flow", (4, 5, 6))
    ew.merge(study, old_path, write_text_file(tmp_path, "b.csv", LONG_HEADER + "B,flow,7,8,9\n"))
    assert (get_flow_answer(study), get_flow_answer(study, "B")) == ([4, 5, 6], [7, 8, 9])


@pytest.mark.parametrize("names", ["aaa", "abc"])
def test_merge_can_restore_earlier_answer(study, tmp_path, names):
    for name, values in zip(names, ("2,6,11", "4,9,20", "2,6,11"), strict=True):
        ew.merge(study, write_text_file(tmp_path, f"{name}.csv", f"{LONG_HEADER}A,flow,{values}\n"))
    assert get_flow_answer(study) == [2, 6, 11]
    assert study.history().source.tolist() == [f"{name}.csv" for name in names]


@pytest.mark.parametrize("in_one_merge", [False, True])
@pytest.mark.parametrize("kind", ["answer file", "workbook", "form"])
def test_newer_file_wins_in_any_order(study, tmp_path, kind, in_one_merge):
    workbook = load_expert_workbook(study, "A")

    def write_reply(name, time, values):
        if kind == "workbook":
            return save_filled_workbook(workbook, tmp_path / f"{name}.xlsx", time, flow=values)
        if kind == "form":
            row = f"{time:%Y-%m-%d %H:%M:%S},A,{values[0]},{values[1]},{values[2]}"
            return write_text_file(tmp_path, f"{name}.csv", FORM_HEADER + row)
        return write_answer_file(study, tmp_path / f"{name}.json", "A", time, flow=(*values, ""))

    files = (
        write_reply("new", get_time_from_now(-60), (4, 5, 6)),
        write_reply("old", get_time_from_now(-120), (1, 2, 3)),
    )
    for batch in [files] if in_one_merge else files:
        ew.merge(study, batch)
    assert get_flow_answer(study) == [4, 5, 6]
    if kind == "form":
        assert get_flow_answer(ew.read(files)) == [4, 5, 6]


def test_row_timestamped_near_interview_answer_is_conflict(study, tmp_path):
    study.answer("A", "flow", (1, 2, 3))
    one_hour_later, three_days_later = (
        f"{FORM_HEADER}{get_time_from_now(hours * 3600):%Y-%m-%d %H:%M},A,4,5,6"
        for hours in (1, 72)
    )
    assert list(ew.merge(study, write_text_file(tmp_path, "f.csv", one_hour_later)).left_out) == [
        CONFLICT_REASON
    ]
    assert ew.merge(study, write_text_file(tmp_path, "f.csv", three_days_later)).changed == [
        ("A", "flow")
    ]


def test_workbook_withdraws_answer_clears_rationale_and_skips_with_reason(study, tmp_path):
    workbook = load_expert_workbook(study, "A")
    rows = {"flow": (1, 2, 3), "depth": (1, 2, 3, "Wells")}
    ew.merge(study, save_filled_workbook(workbook, tmp_path / "a.xlsx", **rows))
    rows = {"flow": EMPTY_ANSWER, "depth": (1, 2, 3), "share": (*EMPTY_ANSWER, "Not my field")}
    merged = ew.merge(study, save_filled_workbook(workbook, tmp_path / "a, again.xlsx", **rows))
    assert merged.withdrawn == [("A", "flow")] and list(get_percentiles_by_pair(study)) == [
        ("A", "depth")
    ]
    latest = study.state.get_latest_answer
    assert (latest("A", "depth").rationale, latest("A", "share").rationale) == ("", "Not my field")


def test_answer_file_clears_rationale_and_withdraws_with_reason(study, tmp_path):
    study.answer("A", "flow", (1, 2, 3))
    study.answer("A", "depth", (1, 2, 3), rationale="Wells")
    rows = {"flow": (*EMPTY_ANSWER, "I was guessing"), "depth": (1, 2, 3, "")}
    ew.merge(
        study, write_answer_file(study, tmp_path / "a.json", "A", get_time_from_now(1), **rows)
    )
    latest = study.state.get_latest_answer
    assert list(get_percentiles_by_pair(study)) == [("A", "depth")]
    assert (latest("A", "depth").rationale, latest("A", "flow").rationale) == ("", "I was guessing")


def test_blank_row_in_new_workbook_withdraws_nothing(study, tmp_path):
    study.answer("A", "flow", (1, 2, 3))
    study.answer("A", "depth", (1, 2, 3))
    ew.merge(
        study,
        save_filled_workbook(
            load_expert_workbook(study, "A"), tmp_path / "a.xlsx", flow=(*EMPTY_ANSWER, "As before")
        ),
    )
    assert len(get_percentiles_by_pair(study)) == 2


def test_new_rationale_in_old_workbook_keeps_newer_values(study, tmp_path):
    workbook = load_expert_workbook(study, "A")
    ew.merge(study, save_filled_workbook(workbook, tmp_path / "a.xlsx", flow=(1, 2, 3)))
    study.answer("A", "flow", (4, 5, 6))
    ew.merge(study, save_filled_workbook(workbook, tmp_path / "a.xlsx", flow=(1, 2, 3, "Wells")))
    assert (get_flow_answer(study), study.state.get_latest_answer("A", "flow").rationale) == (
        [4, 5, 6],
        "Wells",
    )


def test_workbook_identifies_study_round_expert_and_questions(study, tmp_path):
    other = ew.read(write_text_file(tmp_path, "q.csv", "question,text\nflow,What flow?"))
    foreign = save_filled_workbook(
        load_expert_workbook(other, "A"), tmp_path / "other.xlsx", flow=(1, 2, 3)
    )
    with pytest.raises(ew.InputError, match="another study"):
        ew.merge(study, foreign)
    rows = dict.fromkeys(study.questions, (1, 2, 3))
    returned_path = save_filled_workbook(
        load_expert_workbook(study, "A"), tmp_path / "a.xlsx", **rows
    )
    study.edit_question("depth", text="How wide?")
    study.edit_question("share", background="Now for 2050", answers="ask-again")
    study.rename_expert("A", "Zoe")
    study.add_expert("A")
    study.open_round()
    merged = ew.merge(study, returned_path)
    assert merged.left_out == {QUESTION_CHANGED_REASON: [("Zoe", "depth"), ("Zoe", "share")]}
    assert list(study.percentiles(round=1).index) == [("Zoe", "flow")]


@pytest.mark.parametrize("values", ["10,50,140", "50,50,60"])
def test_invalid_row_never_replaces_valid_answer(study, tmp_path, values):
    study.answer("A", "share", (10, 20, 30))
    file = write_text_file(tmp_path, "t.csv", f"{LONG_HEADER}B,flow,1,2,3\nA,share,{values}")
    if values.endswith("140"):
        with pytest.raises(ew.InputError, match=r"t.csv, row 3.*above 100%"):
            ew.merge(study, file)
    ew.merge(study, file, skip_faulty=True)
    assert get_percentiles_by_pair(study) == {
        ("A", "share"): [10, 20, 30],
        ("B", "flow"): [1, 2, 3],
    }


def test_merge_with_invalid_file_requires_skip_faulty(study, tmp_path):
    files = (
        write_text_file(tmp_path, "good.csv", LONG_HEADER + "A,flow,1,2,3"),
        write_text_file(tmp_path, "bad.csv", "x,y"),
    )
    with pytest.raises(ew.InputError, match=r"bad.csv.*Nothing was merged"):
        ew.merge(study, files)
    before = study.path.read_bytes()
    summary = repr(ew.merge(study, files, dry_run=True))
    assert "good.csv: 1 answer added" in summary and "bad.csv: It cannot be imported yet" in summary
    assert study.path.read_bytes() == before
    assert ew.merge(study, files, skip_faulty=True).added == [("A", "flow")]


@pytest.mark.parametrize("suffix", [".elicit", ".xlsx", ".csv"])
def test_merging_export_reproduces_study(study, tmp_path, suffix):
    for expert in "ABC":
        study.answer(expert, "flow", (1, 2, 3), rationale="Why")
        study.answer(expert, "depth", (1, 2, 3))
    study.answer("C", "flow", None)
    study.open_round(truths_seen=False)
    study.answer("A", "flow", None)
    study.reveal("A")
    study.exclude(expert="B", reason="Wrote the seeds")
    study.configure(title="Wells", briefing="Welcome", weights="item")
    ew.write(study, tmp_path / f"copy{suffix}")
    ew.merge(new := ew.Study(), tmp_path / f"copy{suffix}")
    assert new.questions == study.questions and get_percentiles_by_pair(
        new
    ) == get_percentiles_by_pair(study)
    assert new.percentiles(round=1).sort_index().equals(study.percentiles(round=1).sort_index())
    if suffix == ".elicit":
        for attribute in ("revealed", "excluded", "title", "briefing", "settings"):
            assert getattr(new.state, attribute) == getattr(study.state, attribute)


def test_merging_copy_applies_locks_and_withdrawals_once(study):
    study.answer("A", "flow", (1, 2, 3))
    other_copy = study.copy()
    other_copy.answer("A", "flow", None)
    other_copy.answer("A", "depth", (1, 2, 3))
    other_copy.reveal("A")
    other_copy.exclude(question="share", reason="Misworded")
    assert ew.merge(study, other_copy).withdrawn == [("A", "flow")]
    assert (
        study.state.get_answer_status("A", "depth") == "locked" and study.state.excluded["question"]
    )
    study.include(question="share")
    ew.merge(study, other_copy)
    assert not study.state.excluded["question"]


@pytest.mark.parametrize("suffix", [".xlsx", ".csv"])
def test_results_files_are_rejected_as_answers(tmp_path, suffix):
    study = ew.simulated_workshop(3, 10, 1)
    ew.write(study, tmp_path / "answers.csv")
    for path in ew.write_results(study, tmp_path / f"results{suffix}"):
        with pytest.raises(ew.InputError, match="holds results"):
            ew.merge(study, path)
    assert get_percentiles_by_pair(ew.read(tmp_path)) == get_percentiles_by_pair(study)
    if suffix == ".csv":
        standalone_path = write_text_file(
            tmp_path, "alone/x.csv", (tmp_path / "results-corrected.csv").read_text()
        )
        with pytest.raises(ew.InputError, match="holds results"):
            ew.merge(study, standalone_path)


def test_pack_overwrites_blank_workbook_but_not_filled_one(study, tmp_path):
    workbook = load_expert_workbook(study, "A")
    ew.pack(study, save_filled_workbook(workbook, tmp_path / "a.xlsx"), expert="A")
    for values in ((1, 2, 3), (3, 2, 1)):
        with pytest.raises(ew.InputError, match="holds an expert's answers"):
            ew.pack(
                study, save_filled_workbook(workbook, tmp_path / "a.xlsx", flow=values), expert="A"
            )


def test_columns_filled_in_ascending_order_give_hint(study, tmp_path):
    with pytest.raises(ew.InputError, match="columns are in the order 5th, 95th, 50th"):
        ew.merge(
            study,
            save_filled_workbook(
                load_expert_workbook(study, "A"), tmp_path / "a.xlsx", flow=(1, 3, 2)
            ),
        )


def test_undo_merge_keeps_later_edits_and_allows_reimport(study, tmp_path):
    study.answer("A", "flow", (1, 2, 3))
    file = write_text_file(
        tmp_path, "t.csv", LONG_HEADER + "A,flow,4,5,6\nB,flow,4,5,6\nC,flow,4,5,6"
    )
    ew.merge(study, file)
    study.answer("B", "depth", (7, 8, 9))
    assert study.undo_merge() == ["t.csv"]
    for opened in (study, ew.Study(study.path)):
        assert get_percentiles_by_pair(opened) == {
            ("A", "flow"): [1, 2, 3],
            ("B", "depth"): [7, 8, 9],
        }
        assert opened.experts == ["A", "B"]
    with pytest.raises(ew.InputError, match="no merge"):
        study.undo_merge()
    assert ew.merge(study, file).changed == [("A", "flow")]


def test_undo_merge_handles_rename_and_skips_unchanged_file(study, tmp_path):
    files = [
        write_text_file(tmp_path, f"{name}.csv", LONG_HEADER + "A,flow,1,2,3") for name in "ab"
    ]
    for file in files:
        ew.merge(study, file)
    study.rename_expert("A", "Zoe")
    assert study.undo_merge() == ["a.csv"] and not get_percentiles_by_pair(ew.Study(study.path))
    assert ew.merge(study, files[1]).added == [("A", "flow")]


def test_merge_skips_question_with_same_id_and_different_text(study, tmp_path):
    text = "expert,question,text,p5,p50,p95,truth\nA,flow,How many cars?,7,8,9,8.5"
    file = write_text_file(tmp_path, "t.csv", text)
    for source in (file, ew.read(file)):
        assert list(ew.merge(study, source).left_out) == [DIFFERENT_TEXT_REASON]
    assert study.questions["flow"].truth is None
    assert ew.merge(study, file, questions={"flow": "flow"}).added == [("A", "flow")]


def test_anonymous_respondents_of_two_forms_stay_distinct(study, tmp_path):
    header = "ID,Completion time,Email,Name,flow - 5%,flow - 50%,flow - 95%\n"
    rows = {"a": "1,12/13/26 9:40,anonymous,,1,2,3", "b": "1,12/20/26 9:40,anonymous,,4,5,6"}
    rows["b again"] = rows["b"] + "\n2,12/21/26 9:40,anonymous,,7,8,9"
    files = [write_text_file(tmp_path, f"{name}.csv", header + row) for name, row in rows.items()]
    ew.merge(study, files)
    assert [get_flow_answer(study, expert_id) for expert_id in study.experts] == [
        [1, 2, 3],
        [4, 5, 6],
        [7, 8, 9],
    ]
    assert ew.read(files[:2]).experts == ["1", "1 (b)"]


@pytest.mark.parametrize(
    "text",
    [
        "expert,question,p5 ({0}),p50 ({0}),p95 ({0})\nA,depth,3,10,40",
        "Name,Depth ({0}) - 5%,Depth ({0}) - 50%,Depth ({0}) - 95%\nA,3,10 {0},40",
    ],
)
def test_merge_checks_unit_in_header(study, tmp_path, text):
    feet, meters = (
        write_text_file(tmp_path, f"{unit}.csv", text.format(unit)) for unit in ("ft", "m")
    )
    assert list(ew.merge(study, feet).left_out) == [UNKNOWN_UNIT_REASON]
    assert ew.merge(study, meters).added == [("A", "depth")]


def test_table_without_unit_requires_unit_after_conversion(study, tmp_path):
    ew.merge(study, write_text_file(tmp_path, "t.csv", LONG_HEADER + "A,depth,1,2,3"))
    study.edit_question("depth", unit="cm", answers="convert", factor=100)
    file = write_text_file(tmp_path, "t.csv", LONG_HEADER + "A,depth,1,2,4")
    assert list(ew.merge(study, file).left_out) == [UNKNOWN_UNIT_REASON]
    ew.merge(study, file, units={"depth": "m"})
    assert get_percentiles_by_pair(study) == {("A", "depth"): [100, 200, 400]}


def test_timestamps_assign_answers_to_rounds(study, tmp_path):
    workbook = load_expert_workbook(study, "A")
    ew.merge(
        study,
        save_filled_workbook(workbook, tmp_path / "a.xlsx", get_time_from_now(-60), flow=(1, 2, 3)),
    )
    study.open_round()
    ew.merge(study, save_filled_workbook(workbook, tmp_path / "a.xlsx", flow=(4, 5, 6)))
    ew.merge(study, write_text_file(tmp_path, "late.csv", FORM_HEADER + "2020-01-12 09:30,B,7,8,9"))
    assert [study.percentiles(round)[0.5].tolist() for round in (1, 2)] == [[2, 8], [5, 8]]


def test_forwarded_workbook_requires_expert_mapping(study, tmp_path):
    file = save_filled_workbook(
        load_expert_workbook(study, "A"), tmp_path / "b.xlsx", flow=(1, 2, 3)
    )
    with pytest.raises(ew.InputError, match="answers of A, not B"):
        ew.merge(study, file, expert="B")
    assert ew.merge(study, file, experts={"A": "B"}).added == [("B", "flow")]


def test_second_download_of_old_file_is_conflict(study, tmp_path):
    for name, values in (("a", "1,2,3"), ("a v2", "4,5,6"), ("a (1)", "1,2,3")):
        merged = ew.merge(
            study, write_text_file(tmp_path, f"{name}.csv", f"{LONG_HEADER}A,flow,{values}")
        )
    assert list(merged.left_out) == [CONFLICT_REASON] and get_flow_answer(study) == [4, 5, 6]


def test_merge_does_not_change_levels_of_prepared_study(study, tmp_path):
    file = write_text_file(tmp_path, "t.csv", "expert,question,p10,p50,p90\nA,flow,1,2,3")
    with pytest.raises(ew.InputError, match="has the levels"):
        ew.merge(study, file)
    ew.merge(empty := ew.Study(), file)
    assert empty.levels == (0.1, 0.5, 0.9)


def test_merge_rejects_conflicting_spellings_of_question_id(study, tmp_path):
    with pytest.raises(ew.InputError, match=r"row 3: A has a different answer to 'flow'"):
        ew.merge(
            study, write_text_file(tmp_path, "t.csv", LONG_HEADER + "A,flow,1,2,3\nA,Flow,4,5,6")
        )


def get_merge_state(study):
    state = study.get_current_state()
    return (
        state.answers,
        state.experts,
        state.questions,
        state.round,
        state.import_history.values_by_key,
    )


REPLIES = st.tuples(
    st.just("reply"), st.sampled_from("ABC"), st.sampled_from(["x", "y"]), st.integers(0, 3)
)
DELIVERIES = st.tuples(
    st.just("deliver"), st.lists(st.integers(0, 30), min_size=1, max_size=3), st.booleans()
)


@given(st.lists(REPLIES | REPLIES | DELIVERIES | st.just(("round",)), max_size=18), st.randoms())
def test_merges_converge_to_latest_answer_of_each_expert(actions, rng):
    """Expert A replies by questionnaire, B by workbook, and C by a form that is exported in
    full.
    """
    study, start = ew.Study(), get_time_from_now(3600)
    for question_id in "xyz":
        study.add_question(question_id)
    workbook, form = (
        load_expert_workbook(study, "B"),
        "Timestamp,Name,"
        + ",".join(f"{question_id} - {level}%" for question_id in "xy" for level in (5, 50, 95)),
    )
    expected, files, merged_paths, reply_paths = {}, [], {}, {}
    with tempfile.TemporaryDirectory() as directory:
        for index, (action, *arguments) in enumerate(actions):
            time, path = start + timedelta(minutes=index), Path(directory, f"f{index}")
            if action == "round":
                study.open_round()
                workbook, reply_paths = load_expert_workbook(study, "B"), {}
            elif action == "reply":
                expert, question_id, size = arguments
                values = (size, size + 1, size + 2) if size else EMPTY_ANSWER
                if expert == "A":
                    path = write_answer_file(
                        study, path.with_suffix(".json"), "A", time, **{question_id: (*values, "")}
                    )
                elif expert == "B" and (size or reply_paths.get(question_id) in merged_paths):
                    # The unchanged row z shows that each copy continues the one before.
                    rows = {question_id: values, "z": (study.state.round, 50, 60)}
                    path = save_filled_workbook(workbook, path.with_suffix(".xlsx"), time, **rows)
                    reply_paths[question_id] = path if size else None
                elif expert == "C" and size:
                    cells = [*values, "", "", ""] if question_id == "x" else ["", "", "", *values]
                    form += f"\n{time:%Y-%m-%d %H:%M},C," + ",".join(map(str, cells))
                    path = write_text_file(path.parent, f"f{index}.csv", form)
                else:
                    continue
                expected[expert, question_id] = list(values) if size else None
                files.append(path)
            elif files:
                chosen = [files[file_index % len(files)] for file_index in arguments[0]]
                before = get_merge_state(study.copy())
                if ew.merge(study, chosen).has_changes and arguments[1]:
                    study.undo_merge()
                    assert get_merge_state(study) == before
                else:
                    merged_paths.update(dict.fromkeys(chosen))
        for path in rng.sample(files, len(files)):
            ew.merge(study, path)
    actual = get_percentiles_by_pair(study)
    actual.pop(("B", "z"), None)
    assert actual == {pair: values for pair, values in expected.items() if values}


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_workbook_saved_by_libreoffice_merges(study, tmp_path):
    study.add_question("jobs", unit="%", cuts=[8.5, 9])
    workbook = load_expert_workbook(study, "A")
    rows = {"depth": (3, "=5*2", 40, "Two\nlines"), "share": (0.05, 0.12, 0.3), "flow": ['=""'] * 4}
    for cell in workbook["Percentiles"][3][4:7]:
        cell.number_format = "0\\ %"
    workbook["Ranges"]["H2"] = 20
    path = save_filled_workbook(workbook, tmp_path / "a.xlsx", **rows)
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    for extension in ("xlsx", "xls", "ods"):
        command = [
            "soffice",
            profile,
            "--headless",
            "--convert-to",
            extension,
            "--outdir",
            tmp_path / "out",
        ]
        subprocess.run([*command, path], check=True, capture_output=True)
        merged = ew.merge(study_copy := study.copy(), tmp_path / f"out/a.{extension}")
        assert get_percentiles_by_pair(study_copy) == {
            ("A", "depth"): [3, 10, 40],
            ("A", "share"): [5, 12, 30],
        }
        assert len(merged.added) == 3 and not merged.list_messages()
        assert study_copy.history().rationale.tolist() == ["Two\nlines", "", ""]

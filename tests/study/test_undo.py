"""Tests of `Study.undo_merge`: what it removes, what it keeps, and its dry run."""

import random
import shutil
from pathlib import Path

import pytest

import elicit_widgets as ew
from tests.helpers.files import LONG_HEADER, write_text_file

COMPARED_ATTRIBUTES = (
    "groups", "derived", "tags", "consents", "title", "levels", "order", "briefing", "consent",
    "settings", "sections", "images", "excluded", "revealed", "round", "question_access",
    "import_choices", "merges",
)  # fmt: skip


def get_comparable_state(study):
    state = study.get_current_state()
    answers = {
        pair: [answer._replace(time="") for answer in history]
        for pair, history in state.answers.items()
    }
    return {name: getattr(state, name) for name in COMPARED_ATTRIBUTES} | {
        "questions": list(state.questions.values()),
        "experts": list(state.experts),
        "answers": answers,
        "import history": state.import_history.values_by_key,
    }


def create_source_study(levels=None):
    """Return a study with every kind of content that a merge imports."""
    source = ew.Study(levels=levels)
    source.add_image(b"GIF89a...", "map.gif")
    source.set_section("imported section", "![](map.gif)")
    source.add_question("own a", unit="m", truth=7)
    source.add_question("imported a", section="imported section", truth=3)
    source.add_question("imported b")
    source.add_question("imported link", kind="dependence", between=("imported a", "imported b"))
    source.add_group("imported group", ["imported a", "imported b"])
    source.add_derived("imported sum", add=["imported a", "imported b"])
    source.configure(title="Source", briefing="Hello", consent="I agree", order="mixed")
    for expert_id in ("own 1", "imported 1", "imported 2"):
        source.answer(expert_id, "own a", (10, 20, 30))
        source.answer(expert_id, "imported a", (1, 2, 3))
        source.record_consent(expert_id, "I agree")
    source.configure(weights="item", power=0.5)
    source.tag_expert("imported 1", "hydrology")
    source.exclude(expert="imported 2", reason="Wrote the seeds")
    source.reveal("imported 1")
    source.open_round()
    source.answer("imported 2", "imported b", (4, 5, 6))
    return source


def select_ids(ids, prefix):
    return sorted(item_id for item_id in ids if item_id.startswith(prefix))


def edit_own_items(study, rng, step, can_answer):
    """Make one random edit that needs no imported item."""
    question_id = rng.choice(select_ids(study.questions, "own") or [""])
    expert_id = rng.choice(select_ids(study.experts, "own") or [""])
    action, number = rng.randrange(12), rng.randrange(1, 9)
    if action == 0 or not question_id:
        study.add_question(f"own q{step}", unit="m")
    elif action == 1 or not expert_id:
        study.add_expert(f"own e{step}")
    elif action == 2:
        study.rename_question(question_id, f"{question_id} {step}")
    elif action == 3:
        study.rename_expert(expert_id, f"{expert_id} {step}")
    elif action == 4:
        study.edit_question(question_id, title=f"Title {step}")
    elif action == 5:
        study.edit_question(question_id, unit=f"unit{step}", answers="convert", factor=10)
    elif action == 6:
        study.edit_question(question_id, truth=step + 0.123)
    elif action == 7:
        study.reorder([question_id, *(key for key in study.questions if key != question_id)])
    elif action == 8:
        study.configure(**rng.choice([{"overshoot": number / 10}, {"weights": "equal"}]))
    elif action == 9:
        study.open_round()
    elif action == 10:
        study.open_questions([question.id for question in study.state.list_included_questions()])
    elif can_answer:
        study.answer(expert_id, question_id, (number, 10, 11), rationale="", round=1)


def relabel_imported_items(study, rng, step):
    """Make one random edit that only labels or moves an imported item."""
    question_id = rng.choice(select_ids(study.questions, "imported"))
    expert_id = rng.choice(select_ids(study.experts, "imported"))
    other_ids = [key for key in study.questions if key != question_id]
    rng.choice(
        [
            lambda: study.rename_question(question_id, f"imported q{step}"),
            lambda: study.rename_expert(expert_id, f"imported e{step}"),
            lambda: study.edit_question(question_id, title=f"Title {step}"),
            lambda: study.reorder([question_id, *other_ids]),
            lambda: study.exclude(question=question_id, reason="Unclear"),
            lambda: study.tag_expert(expert_id, f"tag {step}"),
            lambda: study.rename_section(next(iter(study.sections)), f"section {step}"),
        ]
    )()


@pytest.mark.parametrize("seed", range(40))
def test_import_then_edits_then_undo_equals_edits_alone(seed, tmp_path):
    is_prepared = seed % 2 == 0
    study = ew.Study()
    if is_prepared:
        study.add_question("own a", unit="m")
        study.add_question("own b", unit="m")
        study.answer("own 1", "own a", (1, 2, 3))
        study.tag_expert("own 1", "prepared")
    expected, source = study.copy(), create_source_study(None if is_prepared else (0.1, 0.5, 0.9))
    if not is_prepared:
        source.rename_question("own a", "imported c")
        source.rename_expert("own 1", "imported 3")
    ew.merge(study, source, add_questions=True)
    for step in range(14):
        for target in (study, expected):
            edit_own_items(target, random.Random(f"{seed} {step}"), step, can_answer=is_prepared)
        relabel_imported_items(study, random.Random(f"imported {seed} {step}"), step)
    assert study.undo_merge(dry_run=True).kept == {}
    study.undo_merge()
    assert get_comparable_state(study) == get_comparable_state(expected)
    study.save_as(tmp_path / "undone.elicit")
    assert get_comparable_state(ew.Study(study.path)) == get_comparable_state(expected)


def test_dry_run_lists_removals_by_current_name_and_changes_nothing(tmp_path):
    study = ew.Study(tmp_path / "s.elicit")
    ew.merge(study, create_source_study((0.1, 0.5, 0.9)))
    study.rename_expert("imported 2", "Zoe")
    before = study.path.read_bytes()
    removed = study.undo_merge(dry_run=True).removed
    assert study.path.read_bytes() == before
    assert list(removed)[:9] == [
        "Questions", "True values", "Experts", "Groups", "Derived quantities", "Sections",
        "Images", "Rounds", "Percentile levels",
    ]  # fmt: skip
    assert removed["Exclusions"] == ["Zoe"] and "Zoe on imported b in round 2" in removed["Answers"]
    assert {"Settings", "Consents", "Tags", "Locks", "Import history"} <= set(removed)


def test_later_answer_keeps_only_what_it_needs():
    study = ew.Study()
    ew.merge(study, create_source_study((0.1, 0.5, 0.9)))
    study.answer("imported 2", "imported a", (7, 8, 9))
    assert set(study.undo_merge(dry_run=True).kept) == {
        "The percentile levels 10th / 50th / 90th",
        "The question imported a",
        "The expert imported 2",
        "The section imported section",
        "The image map.gif",
        "Round 2",
    }
    study.undo_merge()
    assert study.history()[["expert", "question", "round"]].values.tolist() == [
        ["imported 2", "imported a", 2]
    ]
    assert not study.questions["imported a"].is_seed and not study.state.excluded["expert"]


def test_revealed_truth_and_reworded_question_stay(study, tmp_path):
    study.answer("A", "flow", (1, 2, 3))
    text = "question,text,truth\nflow,,7\nextra,How much?,\nother,How far?,"
    ew.merge(study, write_text_file(tmp_path, "q.csv", text))
    study.reveal("A", ["flow"])
    study.edit_question("extra", text="How much, in total?")
    assert study.undo_merge(dry_run=True).kept == {
        "The question extra": "You have edited it since the import.",
        "The true value of flow": "An expert has seen the true value since the import.",
    }
    study.undo_merge()
    assert study.questions["flow"].truth == 7
    assert "extra" in study.questions and "other" not in study.questions


def test_withdrawal_stays_if_unit_has_changed_since(study, tmp_path):
    study.answer("A", "depth", (1, 2, 3))
    text = "expert,question,p5,p50,p95,status\nA,depth,,,,skipped"
    assert ew.merge(study, write_text_file(tmp_path, "t.csv", text)).withdrawn
    assert study.undo_merge(dry_run=True).removed["Withdrawals and skips"] == ["A on depth"]
    study.edit_question("depth", unit="km")
    assert list(study.undo_merge(dry_run=True).kept) == ["The withdrawal of answers to depth"]
    study.undo_merge()
    assert study.percentiles().empty


def test_own_question_that_reuses_imported_id_stays(study, tmp_path):
    ew.merge(study, write_text_file(tmp_path, "q.csv", "question,text\nx,Imported?\ny,Removed?"))
    study.rename_question("x", "z")
    study.remove_question("y")
    study.add_question("x", "Mine?"), study.add_question("y", "Also mine?")
    study.undo_merge()
    assert [question.text for question in study.questions.values()][3:] == ["Mine?", "Also mine?"]


def test_two_undos_each_remove_their_truth_from_one_later_order(study, tmp_path):
    expected_ids = list(study.questions)[::-1]
    for name, question_id in (("x", "flow"), ("y", "share")):
        text = f"question,truth\n{question_id},7\n{name},"
        ew.merge(study, write_text_file(tmp_path, f"{name}.csv", text))
    ew.merge(study, write_text_file(tmp_path, "a.csv", LONG_HEADER + "A,x,1,2,3"))
    study.edit_question("flow", title="Flow")
    study.reorder(list(study.questions)[::-1])
    assert [study.undo_merge() for _ in range(3)] == [["a.csv"], ["y.csv"], ["x.csv"]]
    questions = ew.Study(study.path).questions
    assert list(questions) == expected_ids
    assert (questions["flow"].title, questions["flow"].truth) == ("Flow", None)


def test_format_2_undo_events_replay_as_released(tmp_path):
    """This simulated file is from format 2, whose undo kept renamed and reordered items."""
    study = ew.Study(shutil.copy(Path(__file__).parent / "saved/format-2-undo.elicit", tmp_path))
    assert study.experts == ["Zoe"] and study.history().empty and not study.state.merges
    assert [(item.id, item.title, item.truth) for item in study.questions.values()] == [
        ("extra", "", None),
        ("flow", "Flow", 7),
    ]

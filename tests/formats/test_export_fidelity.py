"""Tests that an export reopens with the same scores and pool, or says why it will not."""

import csv
import random

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import elicit_widgets as ew
from elicit_widgets.cli import app
from elicit_widgets.study import events
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.settings import CORRECTION_METHODS, POOLING_METHOD_NAMES, AnalysisSettings
from tests.helpers.pages import get_page_text, open_dashboard_page, select_option
from tests.helpers.panels import create_random_study

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
REASONS = ("Left early", '=1+1, "quoted";\nsecond line', "7", "日本")


def generate_study(seed, feature_rate):
    """Return a simulated study that uses each optional feature with probability `feature_rate`."""
    rng = random.Random(seed)

    def is_drawn():
        return rng.random() < feature_rate

    def draw_percentiles():
        return sorted(map(float, rng.sample(range(1, 60), 3)))

    study = ew.Study(levels=rng.choice([(0.05, 0.5, 0.95), (0.25, 0.5, 0.75), (1 / 3, 0.5, 0.9)]))
    expert_ids = [f"Expert number {index}" for index in range(4)]
    for expert_id in rng.sample(expert_ids, 4):
        study.add_expert(expert_id)
    options = {
        "bounds": rng.choice([(0, None), (1, 60), (None, 1e6)]),
        "sign": "positive",
        "intrinsic_range": (1, 60),
        "overshoot": 0.3,
        "count": True,
    }
    used_options = {name: value for name, value in options.items() if is_drawn()}
    for index in range(8):
        fields = {name: value for name, value in used_options.items() if rng.random() < 0.4}
        scale = "linear" if "count" in fields else rng.choice(["linear", "log"])
        truth = rng.randint(1, 59) if index < 6 else None
        study.add_question(f"q{index}", scale=scale, truth=truth, **fields)
    percentile_ids = list(study.questions)
    if is_drawn():
        study.add_question("event", kind="event", truth=rng.choice([None, True]))
        for expert_id in expert_ids:
            study.answer(expert_id, "event", rng.randint(1, 9) / 10)
    if is_drawn():
        study.add_question("chips", kind="roulette", bounds=(0, 40), cuts=[10, 20], truth=12)
        for expert_id in expert_ids:
            study.answer(expert_id, "chips", [rng.randint(1, 6) for _ in range(3)])
    for round_index in range(rng.randint(1, 3)):
        if round_index:
            study.open_round()
        for expert_id in expert_ids:
            for question_id in percentile_ids:
                if rng.random() < (0.3 if round_index else 0.9):
                    study.answer(expert_id, question_id, draw_percentiles())
        for value, flags in [
            (draw_percentiles(), {"adopted": True}),
            ((30.0, 20.0, 10.0), {}),
            ((5.0, None, None), {"draft": True}),
            (None, {}),
        ]:
            pair = rng.choice(expert_ids), rng.choice(percentile_ids[:3])
            value = value and tuple(value)
            study.record_unvalidated_answer(Answer(*pair, value, round=study.state.round, **flags))
        if is_drawn():
            study.reveal(rng.choice(expert_ids), rng.sample(percentile_ids[:6], 2))
    if is_drawn():
        study.open_round()
    if is_drawn():
        study.add_derived("sum", add=["q6", "q7"])
    if is_drawn():
        expert_ids.append(study.add_expert("Absent"))
    for expert_id in rng.sample(expert_ids, 2):
        if is_drawn():
            study.exclude(expert=expert_id, reason=rng.choice(REASONS))
        if is_drawn():
            study.tag_expert(expert_id, ["geology", "a; b"])
    if is_drawn():
        study.exclude(question=rng.choice(list(study.questions)), reason=rng.choice(REASONS))
    weights = rng.choice([*POOLING_METHOD_NAMES, "auto"]) if is_drawn() else "global"
    if weights == "user" or is_drawn():
        study.configure(user_weights={expert_id: rng.random() for expert_id in expert_ids[1:]})
    settings = {
        "alpha": rng.choice(["optimal", 0.01]),
        "overshoot": rng.choice([0.1, 0.25]),
        "power": 0.5,
        "method": rng.choice(CORRECTION_METHODS),
        "show_corrected": True,
    }
    study.configure(weights=weights, **{key: settings[key] for key in settings if is_drawn()})
    return study


def write_and_read(study, path):
    notes = " ".join(ew.write(study, path, overwrite=True))
    return ew.read(path), notes


def compute_or_get_error(analyze, study):
    try:
        return analyze(study)
    except ew.InputError as error:
        return str(error)


def compute_pool_table(study):
    return ew.pool(study).percentiles


def assert_same_analysis(actual, expected):
    for name in ("settings", "excluded", "tags", "derived", "round", "levels"):
        assert getattr(actual.state, name) == getattr(expected.state, name)
    assert actual.experts == expected.experts
    for analyze in (ew.score, compute_pool_table, lambda study: ew.score(study, round=1)):
        first, second = (compute_or_get_error(analyze, study) for study in (actual, expected))
        assert first == second if isinstance(second, str) else first.equals(second)
    for pair in expected.state.answers:
        first, second = (study.state.get_uncorrected_answer(*pair) for study in (actual, expected))
        assert (first and first.value) == (second and second.value)


@pytest.mark.filterwarnings("ignore:.*will not count")
@pytest.mark.parametrize("seed", range(24))
def test_table_reopens_with_same_scores_and_pool(seed, tmp_path):
    study, path = generate_study(seed, 0.5), tmp_path / f"s{TABLE_SUFFIXES[seed % 3]}"
    reopened, notes = write_and_read(study, path)
    assert_same_analysis(reopened, study)
    assert "differ" not in notes and "not used" not in " ".join(reopened.notes)
    merged = ew.Study()
    ew.merge(merged, path)
    assert_same_analysis(merged, study)


def are_results_close(analyze, first_study, second_study):
    first, second = (compute_or_get_error(analyze, study) for study in (first_study, second_study))
    if isinstance(first, str) or isinstance(second, str):
        return isinstance(first, str) and isinstance(second, str)
    return first.shape == second.shape and np.allclose(
        first.to_numpy(float), second.to_numpy(float), 1e-4, 0, equal_nan=True
    )


@pytest.mark.filterwarnings("ignore:.*will not count")
@pytest.mark.parametrize("seed", range(30))
def test_warning_matches_round_trip_of_generated_study(seed, tmp_path):
    study = generate_study(seed, 0.1)
    reopened, notes = write_and_read(study, tmp_path / ("s.dtt" if seed % 2 else "s.json"))
    events_asked = [item for item in study.state.list_included_questions() if item.kind == "event"]
    has_same_scores = are_results_close(ew.score, reopened, study) and not any(
        question.is_seed for question in events_asked
    )
    has_same_pool = are_results_close(compute_pool_table, reopened, study) and not events_asked
    assert ("scores will differ" not in notes) == has_same_scores
    assert ("pool will differ" not in notes) == has_same_pool
    assert "every digit" not in notes or study.levels[0] == round(1 / 3, 10)


@pytest.mark.parametrize("suffix", [".dtt", ".json"])
def test_shared_studies_get_no_warning_until_an_expert_is_excluded(real_studies, suffix, tmp_path):
    for index, study in enumerate(real_studies.values()):
        assert "differ" not in " ".join(ew.write(study, tmp_path / f"s{suffix}"))
        if index % 10 == 0:
            study = study.copy()
            study.exclude(expert=study.experts[0], reason="Left early")
            reopened, notes = write_and_read(study, tmp_path / f"s{suffix}")
            assert "scores will differ" in notes and "the exclusion of experts" in notes
            assert not are_results_close(ew.score, reopened, study)


@pytest.mark.parametrize(
    ("fields", "suffix", "cause"),
    [
        ({"bounds": (0.99, None)}, ".dtt", "bounds"),
        ({"bounds": (0.99, None)}, ".json", None),
        ({"bounds": (1, None)}, ".json", None),
        ({"bounds": (-1e9, 1e9)}, ".dtt", None),
        ({"sign": "positive"}, ".json", "signs"),
        ({"intrinsic_range": (-50, 50)}, ".json", "intrinsic ranges"),
        ({"overshoot": 0.5}, ".dtt", "a question's own overshoot"),
        ({"overshoot": 0.5}, ".json", None),
    ],
)
def test_warning_names_only_features_that_change_scores(fields, suffix, cause, tmp_path):
    study = create_random_study(0)
    study.configure(weights="global")
    study.add_question("depth", truth=12, **fields)
    study.answer("E0", "depth", (1, 10, 40))
    notes = " ".join(ew.write(study, tmp_path / f"s{suffix}"))
    expected = f"the scores will differ, because the format cannot hold {cause}."
    assert expected in notes if cause else "differ" not in notes


def test_warning_names_bound_that_allows_a_tie_and_rounding_that_moves_a_truth(tmp_path):
    study = create_random_study(0)
    study.add_question("depth", truth=12, bounds=(1, None))
    study.answer("E0", "depth", (1, 1, 40))
    assert "cannot hold bounds at an answer" in ew.write(study, tmp_path / "s.json")[0]
    study.answer("E0", "depth", (2, 12 - 1e-13, 40))
    assert "every digit of the numbers" in ew.write(study, tmp_path / "s.dtt")[0]


def test_warning_precedes_download_and_is_printed_by_command(tmp_path):
    study = create_random_study(0)
    page = open_dashboard_page(study, "Files")
    select_option(page, "Format", "Anduryl")
    assert "In Anduryl the experts' scores stay the same, but the pool will" in get_page_text(page)
    study.exclude(question="q0", reason="Ambiguous")
    select_option(page, "Format", "EXCALIBUR")
    expected = "In EXCALIBUR the scores will differ, because the format cannot hold the exclusion"
    assert expected in get_page_text(page)
    select_option(page, "Format", "Excel workbook")
    assert "differ" not in get_page_text(page)
    ew.write(study, source := tmp_path / "s.csv")
    result = CliRunner().invoke(app, ["convert", str(source), "-o", str(tmp_path / "s.dtt")])
    assert expected in result.output


@pytest.fixture
def configured_study():
    study = create_random_study(0)
    study.configure(weights={"E0": 1.125, "E1": 2}, power=0.5)
    study.exclude(expert="E2", reason="Left early")
    study.exclude(question="q1", reason="Ambiguous")
    return study


def test_csv_is_one_rectangular_table(configured_study, tmp_path):
    ew.write(configured_study, path := tmp_path / "s.csv")
    assert len({len(row) for row in csv.reader(path.read_text("utf-8-sig").splitlines())}) == 1
    table = pd.read_csv(path)
    assert len(table) == 60 and set(table.dropna(subset="expert_excluded").expert) == {"E2"}
    assert ew.read(table[table.question != "q0"]).settings == configured_study.settings


def test_merge_changes_settings_only_of_study_without_questions(configured_study, tmp_path):
    ew.write(configured_study, path := tmp_path / "s.csv")
    running, empty = create_random_study(0), ew.Study()
    expected = "these: the analysis settings; the exclusion of E2 and q1."
    assert f"does not take {expected}" in repr(ew.merge(running, path))
    assert running.settings == ew.Study().settings and not any(running.state.excluded.values())
    assert "does not take" not in repr(ew.merge(configured_study, path))
    assert "does not take" not in repr(ew.merge(empty, path))
    empty.undo_merge()
    assert empty.settings == ew.Study().settings and not empty.experts


def test_default_pooling_method_of_older_study_stays_a_default(tmp_path):
    study, settings = create_random_study(0), AnalysisSettings("global", weights_chosen=False)
    study.journal.append_event(events.StudyConfigured(settings=settings))
    assert write_and_read(study, tmp_path / "s.csv")[0].settings == settings


def test_false_keyword_excludes_nobody_unless_it_was_the_reason(tmp_path):
    rows = {"expert": ["E1", "E2"], "question": "q", "p5": 1, "p50": 2, "p95": 3}
    study = ew.read(pd.DataFrame(rows | {"expert_excluded": ["no", "yes"]}))
    assert study.state.excluded["expert"] == {"E2": "yes"}
    study.exclude(expert="E2", reason="No")
    assert write_and_read(study, tmp_path / "s.csv")[0].state.excluded["expert"] == {"E2": "No."}


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("analysis_settings", ['{"power": 2}', ""]),
        ("analysis_settings", ['{"powre": 1}', ""]),
        ("analysis_settings", ['{"power": 0.5}', '{"power": 0.6}']),
        ("expert_user_weight", ["-1", ""]),
        ("expert_excluded", ["Left", "Late"]),
        ("study_round", ["99", ""]),
        ("unaided_answer", ['{"round": 1, "value": [1]}', ""]),
    ],
)
def test_invalid_study_cell_is_reported_with_its_row_and_column(column, cells):
    rows = {"expert": "E1", "question": ["a", "b"], "p5": 1, "p50": 2, "p95": 3, column: cells}
    with pytest.raises(ew.InputError, match=rf"row \d: In the column {column}: "):
        ew.read(pd.DataFrame(rows))


def test_unknown_suffix_error_names_programs(study, tmp_path):
    with pytest.raises(ew.InputError, match=r"EXCALIBUR \(.dtt\) and Anduryl \(.json\)"):
        ew.write(study, tmp_path / "s.sav")

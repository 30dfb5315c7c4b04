"""Seeded property tests of the two invariants of a table import, over generated layouts."""

import csv
import random
import re
from itertools import product

import pytest

import elicit_widgets as ew
from tests.helpers.files import get_percentiles_by_pair

LEVELS = ("5%", "50%", "95%")
QUESTIONS = ("depth", "flow")


def build_wide_rows(expert, values):
    header = [f"{question} - {level}" for question in QUESTIONS for level in LEVELS]
    return header, [[number for question in QUESTIONS for number in values[question]]]


def build_long_rows(expert, values):
    return ["question", *LEVELS], [[question, *values[question]] for question in QUESTIONS]


def build_level_rows(expert, values):
    rows = [
        [question, level, values[question][index]]
        for question in QUESTIONS
        for index, level in enumerate(LEVELS)
    ]
    return ["question", "quantile", "value"], rows


def build_quantity_columns(expert, values):
    rows = [
        [level, *(values[question][index] for question in QUESTIONS)]
        for index, level in enumerate(LEVELS)
    ]
    return ["percentile", *QUESTIONS], rows


LAYOUTS = (build_wide_rows, build_long_rows, build_level_rows, build_quantity_columns)


class GeneratedTable:
    """A dated table of submissions in one layout, with its columns in a random order."""

    def __init__(self, rng, build_rows):
        self.rng, self._build_rows, self.rows, self._minutes = rng, build_rows, [], 0

    def add_submission(self, expert, note=""):
        """Append a later submission by `expert`. Return its values by question, and its rows."""
        values = {question: sorted(self.rng.sample(range(100, 999), 3)) for question in QUESTIONS}
        header, rows = self._build_rows(expert, values)
        self._minutes += 1
        self.header = ["Timestamp", "Name", "habitat", *header]
        rows = [[f"2027-01-04 09:{self._minutes:02}", expert, note, *row] for row in rows]
        self.rows += rows
        return values, rows

    def write_file(self, path):
        """Write the rows shuffled, among noise. Return the non-empty lines by row number."""
        rng = self.rng
        noise = [[], self.header, ["", "", "", "", "Typed up on Friday"]]
        body = self.rows + [row for row in noise if rng.random() < 0.5]
        rng.shuffle(body)
        lines = [["Workshop"], []] * rng.randrange(2) + [self.header, *body]
        order = [*rng.sample(range(3), 3), *range(3, len(self.header))]
        with path.open("w", newline="") as file:
            csv.writer(file, delimiter=rng.choice(",;\t")).writerows(
                [[*line, *[""] * len(order)][index] for index in order] for line in lines
            )
        return {number: line for number, line in enumerate(lines, 1) if line}


@pytest.mark.parametrize(("build_rows", "seed"), list(product(LAYOUTS, range(15))))
def test_every_row_is_imported_superseded_or_listed(build_rows, seed, tmp_path):
    table, expected = GeneratedTable(rng := random.Random(seed), build_rows), {}
    final_rows = {}
    for expert in rng.choices(["E1", "E2", "E3"], k=rng.randrange(2, 7)):
        values, final_rows[expert] = table.add_submission(expert)
        expected |= {(expert, question): values[question] for question in QUESTIONS}
    summary_rows = table.add_submission("Average")[1] if rng.random() < 0.5 else []
    faulty_rows = table.add_submission("E9")[1] if rng.random() < 0.5 else []
    for row in faulty_rows:
        row[-2 if build_rows is build_quantity_columns else -1] = "lots"
    lines, study = table.write_file(tmp_path / "t.csv"), ew.Study()

    result = ew.merge(study, tmp_path / "t.csv", skip_faulty=True)

    outcomes = {row.row: row for row in result.rows().itertuples()}
    assert outcomes.keys() == lines.keys()
    counts = [int(count) for count in re.findall(r"\d+", result.files[0].tables[0].format_counts())]
    assert counts[0] == sum(counts[1:]) == len(lines)
    imported = {
        pair: value for pair, value in get_percentiles_by_pair(study).items() if pair[0] != "E9"
    }
    assert imported == expected
    for number, line in lines.items():
        outcome = outcomes[number]
        if any(line is row for rows in final_rows.values() for row in rows):
            assert (outcome.status, outcome.reason) == ("imported", "")
        elif line in faulty_rows:
            assert outcome.status == "faulty" and "lots" in outcome.reason
        elif line in table.rows and line not in summary_rows:
            replacement = lines[int(re.fullmatch(r"is superseded by row (\d+)", outcome.reason)[1])]
            assert outcome.status == "superseded"
            assert replacement[1] == line[1] and replacement[0] > line[0]
        else:
            assert outcome.status == "heading" or (outcome.status == "left out" and outcome.reason)


@pytest.mark.parametrize(("build_rows", "seed"), list(product(LAYOUTS, range(10))))
def test_row_never_replaces_one_that_an_unknown_column_tells_apart(build_rows, seed, tmp_path):
    table, expected = GeneratedTable(rng := random.Random(seed), build_rows), {}
    habitats = rng.choice([("marsh", "dune"), ("1", "2"), ("marsh", "")])
    for expert, habitat in [("E1", habitats[0]), ("E2", habitats[0]), ("E1", habitats[1])]:
        values, _ = table.add_submission(expert, habitat)
        expected |= {
            (expert, frozenset(f"{question} {habitat}".split())): values[question]
            for question in QUESTIONS
        }
    table.write_file(path := tmp_path / "t.csv")

    with pytest.raises(ew.InputError, match="differ in 'habitat'"):
        ew.read(path)

    actual = get_percentiles_by_pair(ew.read(path, columns={"habitat": "question"}))
    assert {
        (expert, frozenset(key.split())): value for (expert, key), value in actual.items()
    } == expected
    assert len(get_percentiles_by_pair(ew.read(path, columns={"habitat": "ignore"}))) == 4


def test_rows_whose_answers_the_study_rejects_are_listed_as_left_out(study, tmp_path):
    (path := tmp_path / "t.csv").write_text(
        "expert,question,p5,p50,p95\nE1,flow,1,2,3\nE1,other,1,2,3"
    )
    rows = ew.merge(study, path).rows()
    assert rows.status.tolist() == ["heading", "imported", "left out"]
    assert "question" in rows.reason.iloc[-1]


def test_round_keyword_is_rejected_if_every_row_names_another(study, tmp_path):
    study.open_round()
    (path := tmp_path / "t.csv").write_text("expert,question,round,p5,p50,p95\nE1,flow,1,1,2,3")
    with pytest.raises(ew.InputError, match="round=2 has no effect"):
        ew.merge(study, path, round=2)

"""Tests that a question kind with a field of its own can be added through the registries alone."""

from dataclasses import FrozenInstanceError, replace
from typing import ClassVar

import pytest

import elicit_widgets as ew
from elicit_widgets.dashboard.prepare.question_editor import (
    affects_question_meaning,
    parse_question_form_cells,
    question_to_text_cells,
)
from elicit_widgets.formats.tables.columns import QuestionFieldColumns, parse_number_cell
from elicit_widgets.formats.tables.kinds import CODECS
from elicit_widgets.formats.tables.kinds.base import TableCodec
from elicit_widgets.question_views import PRESENTERS
from elicit_widgets.question_views.field_spec import EditorFieldDefinition
from elicit_widgets.question_views.percentiles import PercentilePresenter
from elicit_widgets.study.kinds import KINDS
from elicit_widgets.study.kinds.base import QuestionKind
from elicit_widgets.study.kinds.fields import QuestionKindOptions
from elicit_widgets.study.values import parse_number


class RatingSpec(QuestionKindOptions, frozen=True):
    max_stars: float = 5.0


class RatingKind(QuestionKind):
    """A toy kind, whose answer is a 1-tuple with a number of stars up to `max_stars`."""

    name = "rating"
    spec = RatingSpec
    defining_fields = ("max_stars",)
    is_quantity = False

    def parse_kind_options(self, question):
        return {
            "max_stars": parse_number(question.get_kind_options(RatingSpec).max_stars, "max_stars")
        }

    def convert_options_unit(self, question, factor):
        return {}

    def get_answer_schema(self, question, levels):
        return (self.name, question.max_stars)

    def parse_answer_value(self, raw_value, question, levels):
        return (parse_number(raw_value[0], "The rating"),)

    def list_answer_numbers(self, value):
        return value

    def is_answer_incomplete(self, value):
        return False

    def find_answer_error(self, value, question, levels):
        return "the rating exceeds max_stars" if value[0] > question.max_stars else None

    def is_answer_well_formed(self, answer, levels):
        return len(answer.value) == 1

    def convert_answer_unit(self, answer, factor):
        return answer


class RatingCodec(TableCodec):
    kind = RatingKind.name
    field_columns = (QuestionFieldColumns("max_stars", ("max_stars",), parse_number_cell),)
    value_columns = ("stars",)
    header_aliases: ClassVar = {"stars": ("rating",)}
    implies_kind = True

    def format_rows(self, answer, question, levels):
        return [{"stars": answer.value[0]}]

    def parse_value(self, answer, question, draft):
        return (answer.context.parse_number(answer.get_cell("stars")),)


class RatingPresenter(PercentilePresenter):
    kind = RatingKind.name
    fields, advanced_fields = ("max_stars",), ()
    field_specs: ClassVar = {"max_stars": EditorFieldDefinition("Highest rating", is_semantic=True)}


@pytest.fixture(autouse=True)
def register_rating_kind(monkeypatch):
    monkeypatch.setitem(KINDS, RatingKind.name, RatingKind())
    monkeypatch.setitem(CODECS, RatingKind.name, RatingCodec())
    monkeypatch.setitem(PRESENTERS, RatingKind.name, RatingPresenter())


@pytest.fixture
def study(tmp_path):
    study = ew.Study(tmp_path / "study.elicit")
    study.add_question("depth", unit="m")
    study.add_question("film", "How good is it?", kind="rating", max_stars=7)
    study.answer("E1", "depth", (3, 10, 40))
    study.answer("E1", "film", [6])
    return study


def assert_equal_content(reloaded, study):
    assert reloaded.questions == study.questions
    assert reloaded.questions["film"].max_stars == 7
    assert reloaded.get_current_state().get_valid_answer("E1", "film").value == (6,)


def test_spec_field_is_question_keyword_and_attribute():
    question = ew.Question("film", kind="rating", max_stars=7)
    assert question.spec == RatingSpec(7)
    assert ew.Question("film", kind="rating").max_stars == 5
    assert replace(question, text="New").max_stars == 7
    assert replace(question, max_stars=9) != question
    assert len({question, ew.Question(**vars(question)), replace(question, max_stars=9)}) == 2
    assert ew.Question.from_fields_without_validation(**vars(question)) == question
    with pytest.raises(FrozenInstanceError):
        question.max_stars = 9
    with pytest.raises(TypeError, match="min_stars"):
        ew.Question("film", kind="rating", min_stars=1)


def test_question_editor_reads_and_writes_spec_field():
    question = parse_question_form_cells(None, "film", {"max_stars": "7"}, "rating")
    assert question.max_stars == 7 and question_to_text_cells(question)["max_stars"] == "7"
    assert parse_question_form_cells(question, "film", {"text": "New"}).max_stars == 7
    assert affects_question_meaning(["max_stars"])


def test_study_file_round_trip(study):
    assert_equal_content(ew.Study(study.path), study)


def test_csv_round_trip(study, tmp_path):
    ew.write(study, tmp_path / "study.csv")
    assert_equal_content(ew.read(tmp_path / "study.csv"), study)


def test_answer_column_selects_kind(tmp_path):
    (tmp_path / "ratings.csv").write_text("expert,question,rating\nE1,film,4\n")
    assert ew.read(tmp_path / "ratings.csv").questions["film"] == ew.Question("film", kind="rating")


def test_edited_spec_field_validates_answers(study):
    assert study.edit_question("film", max_stars=3).max_stars == 3
    with pytest.raises(ew.InputError, match="exceeds max_stars"):
        study.answer("E2", "film", [4])

"""Tests of number parsing and formatting, from the cases that numbers.test.ts also runs."""

import json
from pathlib import Path

import pytest

from elicit_widgets.formatting import format_number, format_quantity
from elicit_widgets.number_parsing import parse_number_candidates

CASES = json.loads(Path(__file__).with_name("number_cases.json").read_bytes())


@pytest.mark.parametrize("case", CASES["parse_number_candidates"], ids=str)
def test_parse_number_candidates_matches_shared_case(case):
    distinct_values = list(dict.fromkeys(parse_number_candidates(case["text"]).values()))
    assert distinct_values == case["expected"]


@pytest.mark.parametrize("case", CASES["format_number"], ids=str)
def test_format_number_matches_shared_case(case):
    assert format_number(case["value"], case["digits"]) == case["expected"]


@pytest.mark.parametrize("case", CASES["format_quantity"], ids=str)
def test_format_quantity_matches_shared_case(case):
    assert format_quantity(case["value"], case["unit"]) == case["expected"]

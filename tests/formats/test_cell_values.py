"""Tests of the step from a cell's text to a number or a timestamp."""

from datetime import UTC, datetime

import pytest

from elicit_widgets.errors import InputError
from elicit_widgets.formats.tables.timestamps import parse_timestamps
from elicit_widgets.number_parsing import NumberParser


def parse_cell(text, **options):
    return NumberParser([text], None, False)(text, **options)


def get_posix_seconds(*fields):
    return datetime(*fields, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("－１２．５", -12.5),
        ("١٢٫٥", 12.5),
        ("१२", 12),
        ("\u200e\u20115", -5),
        ("1\u2007200", 1200),
        ("(5)", -5),
        ("$ (1,200.50)", -1200.5),
        ("($5)", -5),
        ("-$5", -5),
        ("$-5", -5),
        ("5,50 €", 5.5),
        ("₹12,34,567.5", 1234567.5),
        ("1,20,000", 120000),
    ],
)
def test_number_notation_is_parsed(text, expected):
    assert parse_cell(text) == expected


def test_full_width_percent_sign_scales_a_fraction():
    assert parse_cell("１２％", fraction=True) == 0.12


@pytest.mark.parametrize(
    "text",
    ["1.2k", "~5", "<5", "5-10", "1/5", "1e999", "10²", "1½", "5€50", "1,200 300", "(-5)", "(5%)"],
)
def test_text_that_is_not_one_number_is_rejected(text):
    with pytest.raises(InputError, match="is not a number"):
        parse_cell(text)


@pytest.mark.parametrize(
    "text",
    [
        "2027/01/14 1:30:00 pm CET",
        "2027/01/14 1:30:00 PM GMT+1",
        "2027/01/14 1:30:00\u202fPM GMT+5:30",
        "2027/01/14 1:30:00 p.\u00a0m. GMT-5",
        "2027/01/14 1:30:00 nachm. MEZ",
        "2027/01/14 1:30:00 μ.μ. EET",
        "2027/01/14 1:30:00 CH GMT+7",
        "2027/01/14 ÖS 1:30:00 GMT+3",
        "2027/01/14 1:30:00 午後 GMT+9",
        "2027/1/14 下午1:30:00",
        "2027年1月14日 13:30",
        "2027. 1. 14 오후 1:30:00",
        "2027.01.14. 13:30:00",
        "٢٠٢٧/٠١/١٤ ١:٣٠:٠٠ م",
        "14/01/2027 13.30.00",
        "14.1.2027 klo 13.30.00",
        "14. 1. 2027 13:30",
        "14.01.2027 г. 13:30:00 ч.",
        "14.01.2027, 13:30 Uhr",
        "14-1-2027 13:30:00",
        "1/14/27 13:30:00",
        "01/14/2027 01:30:00 PM",
        "2027-01-14 13:30",
        "2027-01-14T13:30:00.000Z",
        "2027-01-14T14:30:00+01:00",
        "2027-01-14 14:30:00 +0100",
        "14-Jan-27 13:30",
        "January 14, 2027 1:30 pm",
        "Thu, 14 Jan 2027 13:30:00 GMT",
        "46401.5625",
        "46401,5625",
    ],
)
def test_timestamp_notation_is_parsed(text):
    [timestamp] = parse_timestamps([text], "", "t.csv")
    assert {*timestamp[:2]} - {None} == {get_posix_seconds(2027, 1, 14, 13, 30)}


def test_twelve_am_is_midnight():
    [timestamp] = parse_timestamps(["2027/01/14 午前12:05:00"], "", "t.csv")
    assert timestamp.month_first == get_posix_seconds(2027, 1, 14, 0, 5)


@pytest.mark.parametrize(
    "text",
    [
        "1980-01-01 00:00:00",
        "01.01.1980 00:00",
        "[not completed]",
        "0000-00-00 00:00:00",
        "1:30:00 pm CET",
        "2027/01/14 1:30:00 unknown GMT+1",
        "",
    ],
)
def test_placeholder_or_unreadable_text_is_no_timestamp(text):
    assert parse_timestamps([text], "", "t.csv") == [None]


@pytest.mark.parametrize(
    ("text", "date_order", "expected_months"),
    [
        ("05/04/2027", "", [5, 4]),
        ("05/04/2027", "day-first", [None, 4]),
        ("05.04.2027", "", [None, 4]),
        ("05.04.2027", "month-first", [5, None]),
    ],
)
def test_ambiguous_date_keeps_each_allowed_order(text, date_order, expected_months):
    [timestamp] = parse_timestamps([text], date_order, "t.csv")
    months = [seconds and datetime.fromtimestamp(seconds, UTC).month for seconds in timestamp[:2]]
    assert months == expected_months

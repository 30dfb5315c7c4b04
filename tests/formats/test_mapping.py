"""Tests of the mappings that are proposed for tables, and of the queries for ambiguous ones."""

import ast
import re

import pandas as pd
import pytest

import elicit_widgets as ew
from tests.helpers.files import get_percentiles_by_pair, write_test_workbook, write_text_file

DEPTH = "depth - 5%,depth - 50%,depth - 95%"
QUALTRICS_TAGS = "StartDate,EndDate,Status,Finished,RecordedDate,ResponseId,Q1,Q51,Q52,Q53\n"
QUALTRICS_HEADER = (
    f"{QUALTRICS_TAGS}Start Date,End Date,Response Type,Finished,Recorded Date,Response ID,"
    f"Your name,{DEPTH}\n"
)
TWO_EXPERTS = {("E1", "depth"): (3, 10, 40), ("E2", "depth"): (8, 9, 11)}
TWO_QUESTIONS = {("E1", "visits"): (120, 300, 750), ("E1", "admissions"): (4, 11, 35)}
LEVELS_DOWN = "quantile,visits,admissions\n0.05,120,4\n0.5,300,11\n0.95,750,35"
WAGES = {("E1", "wages"): (0.1, 0.35, 0.425, 0.125)}


def get_values_by_pair(study):
    """Return each expert's latest value for each question, without the skips."""
    history = study.history()
    values = dict(
        zip(zip(history.expert, history.question, strict=True), history.value, strict=True)
    )
    return {pair: value for pair, value in values.items() if value is not None}


@pytest.fixture
def read_text(tmp_path):
    return lambda text, **keywords: ew.read(write_text_file(tmp_path, "t.csv", text), **keywords)


def name_depths(*experts):
    return {
        (expert, "depth"): value
        for expert, value in zip(experts, TWO_EXPERTS.values(), strict=False)
    }


UNAMBIGUOUS_TABLES = {
    "levels with the word percent": (
        "expert,weeks_10_percent,weeks_50_percent,weeks_90_percent\nE1,6,14,30",
        {("E1", "weeks"): (6, 14, 30)},
    ),
    "a column per quantity": (
        "expert,quantile,visits,admissions\nE1,0.05,120,4\nE1,0.5,300,11\nE1,0.95,750,35",
        TWO_QUESTIONS,
    ),
    "levels under an unknown heading": (
        "expert,stat,visits,admissions\nE1,p5,120,4\nE1,p50,300,11\nE1,p95,750,35",
        TWO_QUESTIONS,
    ),
    "a question in two columns": (
        "expert,question,crop,p5,p50,p95\nE1,yield,oats,2,4,7\nE1,yield,rye,1,3,5\n"
        "E2,yield,oats,3,5,6\nE2,yield,rye,,,",
        {
            ("E1", "yield oats"): (2, 4, 7),
            ("E1", "yield rye"): (1, 3, 5),
            ("E2", "yield oats"): (3, 5, 6),
        },
    ),
    "quartiles by name, with limits": (
        "expert_id,stay_min,stay_max,stay_lower_quartile,stay_median,stay_upper_quartile\n7,1,30,5,8,13",
        {("7", "stay"): (5, 8, 13)},
    ),
    "quartiles as Q1 and Q3": ("expert,question,Q1,median,Q3\nE1,depth,3,10,40", name_depths("E1")),
    "no names": (f"{DEPTH}\n3,10,40\n8,9,11", name_depths("Respondent 1", "Respondent 2")),
    "one missing name": (f"Name,{DEPTH}\nE1,3,10,40\n,8,9,11", name_depths("E1", "Respondent 1")),
    **{
        f"the placeholder {name}": (
            f"ResponseID,Name,{DEPTH}\nR_7,{name},3,10,40\nR_8,{name},8,9,11",
            name_depths("R_7", "R_8"),
        )
        for name in ("N/A", "Anonym", "-", "*******")
    },
    "a units row": (
        "expert,question,p5,p50,p95\n-,-,m,m,m\nE1,depth,3,10,40\nE2,depth,8,9,11",
        TWO_EXPERTS,
    ),
    "experts over levels": (
        "question,E1,,,E2,,\n,5%,50%,95%,5%,50%,95%\ndepth,3,10,40,8,9,11",
        TWO_EXPERTS,
    ),
    "rounds over levels": (
        ",,Round 1,,,Round 2,,\nexpert,question,p5,p50,p95,p5,p50,p95\nE1,depth,1,2,3,3,10,40",
        name_depths("E1"),
    ),
    "Qualtrics: abandoned later, spam and a preview": (
        f"{QUALTRICS_HEADER}2027-01-04 09:00,2027-01-04 09:10,0,1,2027-01-04 09:10,R_1,E1,3,10,40\n"
        "2027-01-04 08:00,2027-01-04 08:01,0,0,2027-01-11 08:01,R_2,E1,1,2,3\n"
        "2027-01-05 09:00,2027-01-05 09:10,8,1,2027-01-05 09:10,R_3,E3,1,2,3\n"
        "2027-01-05 09:00,2027-01-05 09:10,1,1,2027-01-05 09:10,R_4,E4,1,2,3\n"
        "2027-01-05 09:00,2027-01-05 09:10,0,0,2027-01-12 09:10,R_5,E2,8,9,11",
        TWO_EXPERTS,
    ),
    "REDCap: the name in a record's first row": (
        "record_id,redcap_repeat_instrument,redcap_repeat_instance,name,site,depth_p5,depth_p50,"
        "depth_p95,panel_complete\n1,,,E1,North,,,,\n1,panel,1,,,1,2,3,2\n1,panel,2,,,3,10,40,2\n"
        "2,,,E2,South,,,,\n2,panel,1,,,8,9,11,2",
        TWO_EXPERTS,
    ),
    "REDCap: events as rounds": (
        "record_id,redcap_event_name,name,depth_p5,depth_p50,depth_p95\n"
        "1,round_1_arm_1,E1,1,2,3\n1,round_2_arm_1,,3,10,40",
        name_depths("E1"),
    ),
    "Microsoft Forms: Name2": (
        f"ID,Start time,Completion time,Email,Name,Name2,{DEPTH}\n"
        "1,1/12/27 9:30:00,1/12/27 9:35:00,anonymous,,E1,3,10,40",
        name_depths("E1"),
    ),
    "SurveyMonkey": (
        "Respondent ID,Collector ID,Start Date,End Date,What is your name?,depth,,\n"
        ",,,,Open-Ended Response,5th percentile,50th percentile,95th percentile\n"
        "114,43,2027-01-04 09:00,2027-01-04 09:10,E1,3,10,40",
        name_depths("E1"),
    ),
    "the same headings for each question": (
        "Name,5th,50th,95th,5th,50th,95th\nE1,3,10,40,8,9,11",
        {("E1", "columns B to D"): (3, 10, 40), ("E1", "columns E to G"): (8, 9, 11)},
    ),
    "a column per event": (
        "Name,Will it thaw?,Will it flood?\nE1,30%,60%",
        {("E1", "Will it thaw?"): (0.3,), ("E1", "Will it flood?"): (0.6,)},
    ),
    "a row per event": (
        "Topic,E1,E2\nWill it thaw?,30,45",
        {("E1", "Will it thaw?"): (0.3,), ("E2", "Will it thaw?"): (0.45,)},
    ),
    "an event among percentiles": (
        f"Name,How many years have you worked?,{DEPTH},Will it thaw?\nE1,12,3,10,40,0.3",
        name_depths("E1") | {("E1", "Will it thaw?"): (0.3,)},
    ),
    "a histogram with a row per bin": (
        'expert,question,interval,percent\nE1,wages,<1,10\nE1,wages,"[1, 2)",35\n'
        'E1,wages,"[2, 3)",42.5\nE1,wages,>=3,12.5',
        WAGES,
    ),
    "a histogram with a column per bin": (
        "expert,question,under 1,1.0 to 1.9,2.0 to 2.9,3 or more\nE1,wages,0.1,0.35,0.425,0.125",
        WAGES,
    ),
    "a histogram in a form": (
        "Name,wages: <1,wages: 1-2,wages: 2-3,wages: 3+\nE1,10,35,42.5,12.5",
        WAGES,
    ),
    "a histogram with a column per expert": (
        "question,range of values,E1\nwages,3+,12.5\nwages,2-3,42.5\nwages,1-2,35\nwages,<1,10",
        WAGES,
    ),
    "a histogram with two columns of edges": (
        "expert,question,bin_low,bin_high,probability\nE1,wages,,1,0.1\nE1,wages,1,2,0.35\n"
        "E1,wages,2,3,0.425\nE1,wages,3,,0.125",
        WAGES,
    ),
    "a column per person": (
        "Event,Ash,Elm\nWill it thaw?,0.3,0.45",
        {("Ash", "Will it thaw?"): (0.3,), ("Elm", "Will it thaw?"): (0.45,)},
    ),
    "events as statements": ("Event,E1\nIt thaws,0.3", {("E1", "It thaws"): (0.3,)}),
    "percent in the heading": (
        "Name,Will it thaw? (%)\nE1,0.5",
        {("E1", "Will it thaw? (%)"): (0.005,)},
    ),
    "a hub's other output types": (
        "model_id,target,output_type,output_type_id,value\n"
        + "".join(
            f"E1,depth,quantile,{pair}\nE1,share,cdf,{pair}\n"
            for pair in ("0.05,3", "0.5,10", "0.95,40")
        ),
        name_depths("E1"),
    ),
    "a block per question": (
        "Depth\nexpert,p5,p50,p95\nE1,3,10,40\nFlow\nexpert,p5,p50,p95\nE2,8,9,11",
        {("E1", "Depth"): (3, 10, 40), ("E2", "Flow"): (8, 9, 11)},
    ),
    "a question in each block's first row": (
        "question,expert,p5,p50,p95\ndepth,E1,3,10,40\n,E2,8,9,11",
        TWO_EXPERTS,
    ),
    "REDCap: another id column": (
        "study_id,redcap_event_name,name,depth_p5,depth_p50,depth_p95\n"
        "1,baseline_arm_1,E1,,,\n1,month_6_arm_1,,3,10,40",
        name_depths("E1"),
    ),
    "a form in another language": (
        f"Zeitstempel,Ihr Name,Comments,{DEPTH}\n14.01.2027 09:30:00,E1,Corrected,3,10,40\n"
        "13.01.2027 09:30:00,E1,,1,2,3",
        name_depths("E1"),
    ),
    "four steps in rows": (
        "expert,question,step,value\nE1,nests,lowest,4\nE1,nests,highest,10\nE1,nests,best,6\n"
        "E1,nests,confidence,60",
        {("E1", "nests"): {"low": 4, "high": 10, "best": 6, "confidence": 0.6}},
    ),
}


@pytest.mark.parametrize(("text", "expected"), UNAMBIGUOUS_TABLES.values(), ids=UNAMBIGUOUS_TABLES)
def test_unambiguous_table_is_read_without_keywords(read_text, text, expected):
    assert get_values_by_pair(read_text(text)) == expected


# Each has the words that its query must contain, and the result of the first keyword that it
# prints.
AMBIGUOUS_TABLES = {
    "an unused key column": (
        f"expert,habitat,{DEPTH}\nE1,marsh,3,10,40\nE1,dune,8,9,11",
        "row 3.*row 2.*'habitat'",
        {("E1", "depth marsh"): (3, 10, 40), ("E1", "depth dune"): (8, 9, 11)},
    ),
    "an unused key column beside times": (
        "timestamp,expert,question,site,p5,p50,p95\n2027-01-04 09:00,E1,depth,A,3,10,40\n"
        "2027-01-04 09:05,E1,depth,B,8,9,11",
        "'site'",
        {("E1", "depth A"): (3, 10, 40), ("E1", "depth B"): (8, 9, 11)},
    ),
    "section titles": (
        f"Marsh\nexpert,{DEPTH}\nE1,3,10,40\nDune\nexpert,{DEPTH}\nE1,8,9,11",
        "'section title'",
        {("E1", "depth Marsh"): (3, 10, 40), ("E1", "depth Dune"): (8, 9, 11)},
    ),
    "the date that is forecast": (
        "expert,question,date,p5,p50,p95\nE1,q,2028-01-01,1,2,3\nE1,q,2029-01-01,2,3,4\n"
        "E2,q,2028-01-01,,,\nE2,q,2029-01-01,,,",
        "'date'",
        {("E1", "q 2028-01-01"): (1, 2, 3), ("E1", "q 2029-01-01"): (2, 3, 4)},
    ),
    "a summary by name": (
        f"Name,{DEPTH}\nE1,3,10,40\nE2,8,9,11\naggregate,4,12,33",
        "is 'aggregate' an expert",
        TWO_EXPERTS,
    ),
    "a summary by its numbers": (
        f"Name,{DEPTH}\nE1,3,10,40\nE2,8,9,11\nSnitt,5.5,9.5,25.5",
        "is 'Snitt' an expert",
        TWO_EXPERTS,
    ),
    "a summary column": (
        "question,percentile,E1,E2,Consensus\ndepth,5,3,8,4\ndepth,50,10,9,9\ndepth,95,40,11,20",
        "is 'Consensus' an expert",
        TWO_EXPERTS,
    ),
    "a repeated NA": (
        f"Name,{DEPTH}\nNA,3,10,40\nNA,8,9,11",
        "one person",
        name_depths("Respondent 1", "Respondent 2"),
    ),
    "an unknown name column": (f"who,{DEPTH}\nE1,3,10,40\nE2,8,9,11", "Does 'who'", TWO_EXPERTS),
    "unknown headings": (
        "who,what,lo,mid,hi\nE1,depth,3,10,40\nE2,depth,8,9,11",
        "'lo', 'mid' and 'hi'",
        TWO_EXPERTS,
    ),
    "a name in each expert's first row": (
        "expert,question,p5,p50,p95\nE1,visits,120,300,750\n,admissions,4,11,35",
        "row 3.*not the id of an expert",
        TWO_QUESTIONS,
    ),
    "fractions or percentages": (
        "Name,Will it thaw?\nE1,0.5\nE2,30",
        "in percent",
        {("E1", "Will it thaw?"): (0.005,), ("E2", "Will it thaw?"): (0.3,)},
    ),
    "an unknown question column": (
        "expert,Indicator,p5,p50,p95\nE1,wages,3,10,40\nE2,rents,8,9,11",
        "named in 'Indicator'",
        {("E1", "wages"): (3, 10, 40), ("E2", "rents"): (8, 9, 11)},
    ),
    "a rounded mean": (
        f"Name,{DEPTH}\nE1,3,10,40\nE2,8,9,11\nE3,,,\nKeski,5.5,9.5,25.5",
        "'Keski'",
        TWO_EXPERTS,
    ),
    "experts or quantities": (
        LEVELS_DOWN,
        "experts or questions",
        {("visits", "t"): (120, 300, 750), ("admissions", "t"): (4, 11, 35)},
    ),
}


@pytest.mark.parametrize(
    ("text", "query", "expected"), AMBIGUOUS_TABLES.values(), ids=AMBIGUOUS_TABLES
)
def test_ambiguous_table_raises_query_that_its_printed_keyword_settles(
    read_text, text, query, expected
):
    with pytest.raises(ew.InputError, match=query) as error_info:
        read_text(text)
    keyword, value = re.search(r"(\w+)=(\{.*?\}|\'.*?\') \(--", str(error_info.value)).groups()
    assert get_values_by_pair(read_text(text, **{keyword: ast.literal_eval(value)})) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Name,a,b,c\nE1,0.1,0.2,0.4\nE2,0.2,0.3,0.5",
        "Name,share_percent\nE1,12\nE2,15",
        "Name,loss below 5%,loss below 50%,loss below 95%\nE1,0.1,0.5,0.9",
        "Name,2020-2030,2030-2040\nE1,4,7\nE2,5,9",
    ],
)
def test_numbers_with_two_plausible_readings_are_queried(read_text, text):
    with pytest.raises(ew.InputError, match="not clear"):
        read_text(text)


def test_headings_keyword_reads_columns_as_events_experts_or_outcomes(read_text):
    text = "Name,thaw,flood\nE1,0.3,0.7"
    assert get_values_by_pair(read_text(text, headings="questions")) == {
        ("E1", "thaw"): (0.3,),
        ("E1", "flood"): (0.7,),
    }
    assert read_text(text, headings="bins").questions["t"].outcomes == ("thaw", "flood")
    assert read_text("item,Ash,Elm\nthaw,0.3,0.7", headings="experts").experts == ["Ash", "Elm"]


def test_expert_keyword_makes_columns_questions(read_text):
    assert get_values_by_pair(read_text(LEVELS_DOWN, expert="E1")) == TWO_QUESTIONS


def test_expert_keyword_never_merges_anonymous_rows(read_text):
    with pytest.raises(ew.InputError, match=r"row 3.*different answer"):
        read_text(f"{DEPTH}\n3,10,40\n8,9,11", expert="E1")


@pytest.mark.parametrize(
    "keywords", [{"expert": "E9"}, {"columns": {"habitat": "question"}}, {"headings": "experts"}]
)
def test_keyword_without_effect_is_rejected(read_text, keywords):
    with pytest.raises(ew.InputError, match="has no effect"):
        read_text("expert,question,p5,p50,p95\nE1,depth,3,10,40", **keywords)


def test_columns_are_joined_in_order_and_addressed_by_position(read_text):
    columns = {
        "site": "question",
        "species": "question",
        "column D": "p10",
        "column E": "p50",
        "column F": "p90",
    }
    study = read_text("expert,site,species,x,x,x\nE1,dune,toad,1,2,3", columns=columns)
    assert get_values_by_pair(study) == {("E1", "dune toad"): (1, 2, 3)}
    assert study.levels == (0.1, 0.5, 0.9)


def test_table_without_header_is_read_by_position(read_text):
    roles = ("expert", "question", "p5", "p50", "p95")
    columns = {f"column {letter}": role for letter, role in zip("ABCDE", roles, strict=True)}
    study = read_text("E1,depth,3,10,40\nE2,depth,8,9,11", header_rows=[], columns=columns)
    assert get_values_by_pair(study) == TWO_EXPERTS


def test_mapped_levels_are_grouped_by_the_words_that_their_headings_share(read_text):
    columns = {
        f"{name} {word}": role
        for name in ("visits", "admissions")
        for word, role in (("few", "p5"), ("usual", "p50"), ("many", "p95"))
    }
    text = f"Name,{','.join(columns)}\nE1,120,300,750,4,11,35"
    assert get_values_by_pair(read_text(text, columns=columns)) == TWO_QUESTIONS


def test_each_why_column_is_the_rationale_of_the_question_before_it(read_text):
    flow = DEPTH.replace("depth", "flow")
    text = f"Name,{DEPTH},Why?,{flow},Why?\nE1,3,10,40,Two wells,1,2,3,A gauge"
    assert read_text(text).history().rationale.tolist() == ["Two wells", "A gauge"]
    text = f"Name,{DEPTH},{flow},Comments\nE1,3,10,40,1,2,3,Thanks"
    assert read_text(text).history().rationale.tolist() == ["", ""]
    assert set(read_text(text, columns={"Comments": "rationale"}).history().rationale) == {"Thanks"}


def test_only_the_coded_outcome_is_queried(read_text, tmp_path):
    text = (
        "expert,question,probability,outcome\nE1,launch,0.8,1\nE1,strike,0.3,0\n"
        "E1,merger,0.5,-1\nE1,vote,0.5,pending"
    )
    with pytest.raises(ew.InputError, match=r"^t.csv, row 4: .*'-1' of 'merger'[^\n]*$"):
        read_text(text)
    study = read_text(text, outcomes={"-1": "unresolved"})
    assert [question.truth for question in study.questions.values()] == [1, 0, None, None]
    assert "merger and vote" in study.notes[0]


def test_row_of_true_values_resolves_events(read_text):
    study = read_text(
        "Name,Will it thaw?,Will it flood?\nE1,0.3,0.6\nOutcome,1,0", experts={"Outcome": "truth"}
    )
    assert study.experts == ["E1"]
    assert [question.truth for question in study.questions.values()] == [1, 0]


def test_histogram_gives_a_distribution_or_answers_an_interval_question(read_text, tmp_path):
    study = read_text(UNAMBIGUOUS_TABLES["a histogram with a row per bin"][0])
    assert study.questions["wages"].cuts == (1, 2, 3)
    assert study.percentiles()[0.5].item() == pytest.approx(2 + 0.05 / 0.425)
    target = ew.Study()
    target.add_question("wages", cuts=[1, 2, 3])
    ew.merge(target, tmp_path / "t.csv")
    assert target.history().value[0] == {"A": 0.1, "B": 0.35, "C": 0.425, "D": 0.125}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("E1,q,0-1,0.5\nE1,q,5-6,0.5", "No bin covers 1 to 5"),
        ("E1,q,0-2,0.5\nE1,q,2-4,0.5\nE2,q,0-1,0.5\nE2,q,1-4,0.5", "overlap"),
        ("E1,q,0-1,0.5\nE1,q,1-2,0.3", "rows 2 and 3.*80"),
    ],
)
def test_inconsistent_histogram_is_rejected(read_text, rows, message):
    with pytest.raises(ew.InputError, match=message):
        read_text(f"expert,question,bin,probability\n{rows}")


@pytest.mark.parametrize(
    "text",
    [
        "name,question,unit\ndepth,How deep?,m",
        "name,text,unit\ndepth,How deep?,m",
        "question,name,text,unit\ndepth,Depth,How deep?,m",
    ],
)
def test_question_list_may_have_a_name_column(read_text, text):
    study = read_text(text)
    assert (study.questions["depth"].text, study.experts) == ("How deep?", [])


def test_rows_filled_in_from_low_to_high_can_be_swapped(read_text):
    text = "expert,question,p5,p95,p50\nE1,depth,3,10,40\nE2,depth,8,11,9"
    with pytest.raises(ew.InputError, match=r"row 2.*low to high.*swap=True"):
        read_text(text)
    assert get_values_by_pair(read_text(text, swap=True)) == TWO_EXPERTS


def test_sheet_titles_that_tell_dated_rows_apart_are_queried(tmp_path):
    header = ["Timestamp", "Name", *DEPTH.split(",")]
    sheets = {
        "Marsh": [header, ["2027-01-04 09:00", "E1", 3, 10, 40]],
        "Dune": [header, ["2027-01-04 09:30", "E1", 8, 9, 11]],
    }
    write_test_workbook(path := tmp_path / "t.xlsx", **sheets)
    with pytest.raises(ew.InputError, match="'sheet title'"):
        ew.read(path)
    assert list(ew.read(path, columns={"sheet title": "question"}).questions) == [
        "depth Marsh",
        "depth Dune",
    ]


def test_first_respondents_of_two_undated_surveys_are_two_experts(tmp_path):
    header = "id,submitdate,lastpage,depth[p5],depth[p50],depth[p95]\n"
    paths = [
        write_text_file(tmp_path, f"{name}.csv", f"{header}1,1980-01-01 00:00:00,1,{values}")
        for name, values in (("a", "3,10,40"), ("b", "8,9,11"))
    ]
    assert get_values_by_pair(ew.read(paths)) == name_depths("1", "1 (b)")
    study = ew.Study()
    for path in paths:
        ew.merge(study, path)
    assert get_values_by_pair(study) == name_depths("1", "1 (b)")


def test_dataframe_with_renamed_duplicate_headings_has_a_question_for_each_set(tmp_path):
    path = write_text_file(
        tmp_path, "t.csv", UNAMBIGUOUS_TABLES["the same headings for each question"][0]
    )
    assert get_percentiles_by_pair(ew.read(pd.read_csv(path))) == get_percentiles_by_pair(
        ew.read(path)
    )


def test_block_with_other_levels_is_rejected(read_text):
    with pytest.raises(ew.InputError, match="row 3 has other headings"):
        read_text("Item,5%,50%,95%\ndepth,3,10,40\nItem,10%,50%,90%\nflow,1,2,3", expert="E1")


def test_rationale_before_each_question_belongs_to_it(read_text):
    text = (
        f"Name,Why?,{DEPTH},Why?,{DEPTH.replace('depth', 'flow')},Any other "
        f"comments?\nE1,Wells,3,10,40,Gauge,1,2,3,Thanks"
    )
    assert read_text(text).history().rationale.tolist() == ["Wells", "Gauge"]


def test_file_never_replaces_one_that_a_constant_column_tells_apart(tmp_path):
    study, header = ew.Study(), "expert,question,site,p5,p50,p95\n"
    ew.merge(study, write_text_file(tmp_path, "a.csv", f"{header}E1,depth,North,1,2,3"))
    ew.merge(study, write_text_file(tmp_path, "b.csv", f"{header}E1,depth,North,3,10,40"))
    with pytest.raises(ew.InputError, match="another 'site' than 'South'"):
        ew.merge(study, write_text_file(tmp_path, "c.csv", f"{header}E1,depth,South,8,9,11"))
    assert get_values_by_pair(study) == name_depths("E1")


def test_dated_row_never_replaces_another_with_a_placeholder_name(read_text):
    rows = "2027-01-04 09:00,anonymous,q,1,2,3\n2027-01-04 10:00,anonymous,q,4,5,6"
    with pytest.raises(ew.InputError, match="may be someone else"):
        read_text(f"timestamp,expert,question,p5,p50,p95\n{rows}")

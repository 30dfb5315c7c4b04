"""Presets for the exports of survey tools. Their patterns match normalized headings."""

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple


class SurveyPreset(NamedTuple):
    """What is known about one tool's export.

    Attributes:
        signature: Patterns for the tool's own headings. Two that match identify the tool.
        metadata: A pattern for its other headings, which never tell two questions apart.
        aliases: The standard heading for each pattern of the tool's headings.
        rejected_statuses: A pattern for the lowercase statuses of rows that are no answers.
        unfinished_values: The values of its "finished" column that mark an abandoned response.
        has_label_rows: Whether rows of labels follow the header.
        numbers_each_export: Whether each survey numbers its responses from 1.
        dates_only_finished: Whether its time column takes the place of a "finished" column.
        starts_with_id: Whether its first column is the response's id, under any heading.
        task_columns: The headings that split a question into several, if their cells vary.
    """

    name: str
    signature: Collection[str] = ()
    metadata: str = "(?!)"
    aliases: Mapping[str, str] = {}
    rejected_statuses: str = r"(survey )?(preview|test)|spam"
    unfinished_values: Collection[str] = ()
    has_label_rows: bool = False
    numbers_each_export: bool = False
    dates_only_finished: bool = False
    starts_with_id: bool = False
    task_columns: Collection[str] = ()

    def find_standard_heading(self, alias: str) -> str | None:
        """Return the standard heading for the normalized heading `alias`, or None."""
        for pattern, heading in self.aliases.items():
            if re.fullmatch(pattern, alias):
                return heading
        return "metadata" if re.fullmatch(self.metadata, alias) else None


NO_SURVEY = SurveyPreset("")
PRESETS = (
    SurveyPreset(
        "Qualtrics",
        signature=(
            "(start|end)date", "recordeddate", "responseid", "responseset", "durationinseconds",
            "finished", "v1", "v2",
        ),
        metadata=r"startdate|ipaddress|progress|durationinseconds|externalreference|externaldata\w*"
        r"|location(latitude|longitude|accuracy)|userlanguage|responseset|q(recaptcha|relevant)\w*"
        r"|\w+(firstclick|lastclick|pagesubmit|clickcount)",
        aliases={"finished": "finished"},
        rejected_statuses=r"[1289]|1[27]|.*(preview|test|spam|vorschau|aperçu|previa|anteprima).*",
        unfinished_values=("0", "false", "falsch", "faux", "falso", "onwaar"),
        has_label_rows=True,
    ),
    SurveyPreset(
        "Microsoft Forms",
        signature=("starttime", "completiontime", "lastmodifiedtime"),
        metadata=r"starttime|lastmodifiedtime|totalpoints|quizfeedback|language|(points|feedback)\w+",
        numbers_each_export=True,
    ),
    SurveyPreset(
        "LimeSurvey",
        signature=("submitdate", "datesubmitted", "lastpage", "startlanguage"),
        metadata=r"lastpage|startlanguage|seed|token|accesscode|startdate|datestarted|datestamp"
        r"|datelastaction|ipaddr(ess)?|refurl|referrerurl|(interview|total|group)time\w*",
        unfinished_values=("",),
        numbers_each_export=True,
        dates_only_finished=True,
    ),
    SurveyPreset(
        "REDCap",
        signature=("recordid", r"redcap\w+", r"redcap(event|repeat)\w+", r"\w+complete"),
        metadata=r"redcap\w+|eventname|repeat(instrument|instance)|surveyidentifier",
        aliases={r"\w*complete": "finished", r"\w+timestamp": "timestamp"},
        unfinished_values=("0", "incomplete"),
        starts_with_id=True,
    ),
    SurveyPreset(
        "SurveyMonkey",
        signature=("respondentid", "collectorid", "startdate"),
        metadata=r"collectorid|startdate|ipaddress|customdata\d*",
    ),
    SurveyPreset(
        (
"Google Forms"
), signature=("timestamp", "emailaddress", "username", "totalscore"), metadata="(total)?score"
    ),
    SurveyPreset(
        "a forecast hub",
        signature=("target", "outputtypeid|quantile|binstartincl", "model(id)?", "outputtype"),
        aliases={"target": "question", "model(id)?|team": "expert", "(output)?type": "status"},
        rejected_statuses="cdf|pmf|sample|mean|median|point",
        task_columns=(
            "location", "horizon", "targetenddate", "referencedate", "forecastdate", "origindate",
            "agegroup", "scenarioid",
        ),
    ),
)  # fmt: skip


def find_survey_preset(aliases: Collection[str]) -> SurveyPreset:
    """Return the preset that most of the normalized headings `aliases` identify, or `NO_SURVEY`."""
    match_counts = [
        sum(any(re.fullmatch(pattern, alias) for alias in aliases) for pattern in preset.signature)
        for preset in PRESETS
    ]
    return PRESETS[match_counts.index(max(match_counts))] if max(match_counts) > 1 else NO_SURVEY

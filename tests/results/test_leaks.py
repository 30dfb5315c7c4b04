"""Tests of what the projector, other experts and anonymous files receive, on simulated panels."""

import io
import json
import random
import re
import zipfile
from collections import Counter
from functools import partial
from pathlib import Path

import msgspec
import openpyxl
import pytest

import elicit_widgets as ew
from elicit_widgets.dashboard.tab_registry import TABS
from elicit_widgets.interview.session import InterviewSession
from elicit_widgets.report import documents, results_export
from elicit_widgets.report.expert_workbook import render_expert_workbook
from elicit_widgets.report.questionnaire import render_questionnaire
from elicit_widgets.results.results import StudyResults
from elicit_widgets.study import events
from elicit_widgets.study.operations.releases import list_texts_pending_release
from elicit_widgets.study.state.privacy import ReleasableText
from elicit_widgets.ui.blocks import Figure
from elicit_widgets.ui.commands import GoToQuestion, SetField
from tests.helpers.pages import (
    fill_field,
    find_control,
    get_page_text,
    list_page_blocks,
    press_buttons,
    redirect_downloads,
    select_option,
)
from tests.study.test_background import PNG_BYTES

NOTES_LABEL = "Notes of the discussion"


def create_panel(experts=("Berg", "Hall", "Okafor"), truth=840):
    study = ew.Study()
    study.add_question("seed", "How far?", unit="m", truth=truth)
    study.add_question("flow", "What flow?")
    for index, expert in enumerate(experts):
        study.answer(expert, "seed", (1, 20 + index, 3000))
        study.answer(expert, "flow", (1, 10 + index, 40 + 3 * index))
    return study


def open_dashboard(study, tab="Questions", presenting=True):
    dashboard = ew.Dashboard(study, tab=tab)
    dashboard.model.set_presentation_mode(presenting)
    return dashboard


def get_rendered_text(page):
    """Return the visible content of `page`, which excludes ids and commands."""
    fields = ("text", "label", "accessible_name", "title", "rows", "segments", "plot_json")
    rendered = [getattr(block, field, "") for block in list_page_blocks(page) for field in fields]
    rendered += [
        option.label for block in list_page_blocks(page) for option in getattr(block, "options", ())
    ]
    return str([*rendered, *page.assets.values()])


def get_projected_text(dashboard):
    texts = []
    for tab in ("progress", "room", "distributions", "questions"):
        dashboard.show_tab(tab)
        texts += [get_rendered_text(dashboard.frame), get_rendered_text(dashboard.page)]
    return " ".join(texts)


def get_interview_text(study, expert, question="flow"):
    screen = InterviewSession(study.copy(), expert).handle_command(GoToQuestion(question))
    return json.dumps([screen.to_json(), screen.assets], ensure_ascii=False)


def get_report_text(study, anonymous=True):
    html = documents.render_report(StudyResults(study, anonymous=anonymous)).decode()
    return re.sub(r"base64,[\w+/=]+", "", html)


def read_cells(data):
    sheets = openpyxl.load_workbook(io.BytesIO(data))
    return str([cell.value for sheet in sheets for row in sheet for cell in row])


def get_all_outputs(study):
    return [
        get_projected_text(open_dashboard(study.copy())),
        get_interview_text(study, "Okafor"),
        render_questionnaire(study, "Okafor").decode(),
        get_report_text(study),
    ]


def test_projector_helper_covers_every_presentable_tab():
    presentable = {name for name, tab in TABS.items() if tab.is_presentable}
    assert presentable == {"class", "progress", "room", "distributions", "questions"}


def test_opening_a_round_reveals_no_truth():
    study = create_panel()
    study.open_round()
    press_buttons(open_dashboard(study, "Progress", False).page, "Open round 3", "Open the round")
    assert study.round == 3 and not study.state.revealed
    assert "true value is" not in get_interview_text(study, "Berg", "seed")
    study.open_round(truths_seen=True)
    assert "true value is" in get_interview_text(study, "Berg", "seed")


def test_notes_and_minutes_are_private_until_current_text_is_released():
    study = create_panel()
    study.share("flow")
    study.set_discussion("flow", "Mind the drought")
    study.set_consensus("flow", (2, 9, 30), minutes="One gave way")
    assert not re.search("drought|gave way", str(get_all_outputs(study)))
    assert "gave way" in get_report_text(study, anonymous=False)
    press_buttons(open_dashboard(study, presenting=False).page, "Release the notes")
    study.release(question="flow", kind="minutes")
    outputs = get_all_outputs(study)
    assert ["drought" in text for text in outputs] == [True, True, True, False]
    assert ["gave way" in text for text in outputs] == [True, False, False, True]
    study.set_discussion("flow", "Mind the drought, and more")
    assert "drought" not in str(get_all_outputs(study))


def test_an_unsaved_private_draft_is_not_projected():
    dashboard = open_dashboard(create_panel(), presenting=False)
    for label in (NOTES_LABEL, "Minutes"):
        dashboard.page.handle_command(
            SetField(find_control(dashboard.page, label).id, "Secret", final=False)
        )
    dashboard.model.set_presentation_mode(True)
    assert "Secret" not in get_projected_text(dashboard)
    dashboard.model.set_presentation_mode(False)
    assert find_control(dashboard.page, "Minutes").text == "Secret"


def test_projector_output_while_typing_is_independent_of_truth():
    transcripts, original = [], create_panel()
    for truth in (840, 55):
        study = original.copy()
        study.edit_question("seed", truth=truth)
        page = open_dashboard(study).page
        select_option(page, "Question", "seed")
        transcript = []
        for label in (NOTES_LABEL, "Minutes"):
            for text, final in (("Berg: 700, 850", False), ("Berg: 700, 850 or 1000", True)):
                page.handle_command(SetField(find_control(page, label).id, text, final=final))
                assert find_control(page, label).text == text
                transcript.append(
                    [get_page_text(page), *(type(block) for block in list_page_blocks(page))]
                )
        transcripts.append(transcript)
    assert transcripts[0] == transcripts[1]


def test_typing_on_the_projector_keeps_the_private_text():
    study = create_panel()
    study.set_discussion("flow", "Secret")
    study.set_consensus("flow", (2, 9, 30), minutes="Withheld")
    study.withhold(question="flow", kind="minutes")
    page = open_dashboard(study).page
    for text in ("First", "Second", "", "Third"):
        fill_field(page, NOTES_LABEL, text)
        assert study.state.discussion["flow"] == f"Secret\n\n{text}".strip()
        assert find_control(page, NOTES_LABEL).text == text
    fill_field(page, "Minutes", "Agreed aloud")
    press_buttons(page, "Save the consensus", "Remove it", "Save the consensus")
    assert study.state.consensus["flow"].rationale == "Withheld\n\nAgreed aloud"
    for text in (get_rendered_text(page), get_report_text(study), get_report_text(study, False)):
        assert "Agreed aloud" in text and not re.search("Secret|Withheld", text)


def test_new_truth_hides_unsaved_draft_from_projector():
    study = create_panel()
    dashboard = open_dashboard(study)
    fill_field(dashboard.page, "Minutes", "Probably 12.5")
    study.edit_question("seed", truth=12.5)
    assert "Probably" not in get_projected_text(dashboard)
    dashboard.model.set_presentation_mode(False)
    assert find_control(dashboard.page, "Minutes").text == "Probably 12.5"


def convert_then_correct(study):
    study.edit_question("seed", unit="km", answers="convert", factor=0.001)
    study.edit_question("seed", truth=0.0125)


def merge_new_expert(study):
    ew.merge(study, create_panel(["Lindqvist"], truth=125))


def merge_then_undo(study):
    merge_new_expert(study)
    study.undo_merge()


@pytest.mark.parametrize(
    "change",
    [
        lambda study: study.edit_question("seed", truth=12.5),
        lambda study: study.add_question("other", truth=12.5),
        lambda study: study.edit_question("seed", unit="dam", answers="convert", factor=0.1),
        lambda study: study.add_expert("Eva Lindqvist"),
        lambda study: study.rename_expert("Hall", "Lindqvist"),
        convert_then_correct,
        merge_new_expert,
        merge_then_undo,
    ],
)
def test_a_new_name_or_truth_makes_released_text_private_again(change, tmp_path):
    study = create_panel(truth=125)
    study.save_as(tmp_path / "study.elicit")
    study.answer("Berg", "flow", (1, 2, 3), rationale="Quux near 12.5 m, as in Lindqvists map")
    study.release("Berg", "flow")
    study.share("flow")
    assert "Quux" in get_interview_text(study, "Okafor")
    change(study)
    study = ew.Study(study.path)
    assert "Quux" not in str(get_all_outputs(study))
    dashboard = open_dashboard(study, "Rationales", False)
    assert "1 released text private again" in get_page_text(dashboard.frame)
    assert "This is private again" in get_page_text(dashboard.page)
    press_buttons(dashboard.page, "Release")
    assert "Quux" in get_report_text(study) and "private again" not in get_page_text(
        dashboard.frame
    )


def test_suggested_redaction_removes_every_number():
    study = create_panel()
    study.set_discussion("seed", "Either 700, 850 or 1000")
    page = open_dashboard(study, "Rationales", False).page
    assert find_control(page, "The copy that others see").text == "Either […], […] or […]"


def test_imported_release_is_checked_against_target_study():
    source = create_panel(["Berg", "Hall"])
    for expert, rationale in (("Berg", "Ask Okafor"), ("Hall", "Sandy ground")):
        source.answer(expert, "flow", (1, 2, 3), rationale=rationale)
        source.release(expert, "flow")
    study = create_panel(["Okafor"])
    ew.merge(study, source)
    assert [free_text.text for free_text in list_texts_pending_release(study.state)] == [
        "Ask Okafor"
    ]
    assert "Sandy ground" in get_report_text(study)


def test_projector_distinguishes_preview_from_result():
    study = ew.simulated_workshop(4, 10, 1)
    page = open_dashboard(study, "Distributions").page
    study.configure(weights="global")
    select_option(page, "Family", "Gamma")
    assert "The result is" not in get_page_text(page) and "The preview is Gamma" in get_page_text(
        page
    )
    study.configure(weights="equal")
    assert f"The result is {ew.distribution(study, 'T1').formula}" in get_page_text(page)


def test_names_are_removed_from_ids_units_and_prose_and_ids_stay_distinct(tmp_path):
    experts = ["Berg", "Hall", "王小明", "김민수", "Kowalska", "Okafor"]
    study = create_panel(experts)
    prose = "Bergs note, 根据王小明的估计, 王教授说, 据Berg说, 김민수가 말했다, Kowalskiej"
    study.configure(briefing=f"{prose} {study.add_image(PNG_BYTES, 'bergmap.png')}", summary=prose)
    for question_id in ("berg_depth", "hall_depth"):
        study.add_question(question_id, unit="hall units", section=f"By {question_id[:4].title()}")
    study.add_question("winner", outcomes=["Berg", "Hall", "Nobody"])
    study.add_group("bergGroup", ["berg_depth", "hall_depth"])
    study.add_derived("hall_total", add=["berg_depth", "hall_depth"], unit="Bergs")
    for index, expert in enumerate(experts):
        study.answer(expert, "berg_depth", (1, 2, 3 + index))
        study.answer(expert, "hall_depth", (10, 20, 30 + index))
        study.answer(expert, "winner", {"Berg": 0.5, "Hall": 0.3, "Nobody": 0.2})
        study.tag_expert(expert, "berg lab" if index < 3 else "hall lab")
    results, dashboard = StudyResults(study, anonymous=True), open_dashboard(study)
    samples = results_export.serialize_samples(results, ".csv", 5, 1).decode("utf-8-sig")
    with zipfile.ZipFile(io.BytesIO(documents.render_report(results, ".docx"))) as archive:
        word_text = archive.read("word/document.xml").decode()
    outputs = [
        get_report_text(study),
        read_cells(results_export.serialize_results_workbook(results)),
        samples,
    ]
    outputs += [word_text, get_projected_text(dashboard)]
    for option in find_control(dashboard.page, "Question").options:
        dashboard.page.handle_command(option.command)
        outputs.append(get_rendered_text(dashboard.page))
    assert not re.findall(r"(?i:berg|\bhall)|王|김민수|Kowalsk", " ".join(outputs))
    assert samples.splitlines()[0] == "flow,[…]_depth,[…]_depth (2),[…]_total"
    assert "data:image/png" in outputs[0] and len(results.experts_by_tag) == 2

    select_option(dashboard.page, "Question", "[…]_depth (2)")
    fill_field(dashboard.page, NOTES_LABEL, "On the second")
    for level, value in (("5th", "3"), ("50th", "2"), ("95th", "1")):
        fill_field(dashboard.page, f"Agreed {level}", value)
    press_buttons(dashboard.page, "Save the consensus")
    assert "In the consensus on '[…]_depth'" in get_page_text(dashboard.page)
    dashboard.show_tab("distributions")
    select_option(dashboard.page, "Family", "Gamma")
    assert list(study.state.discussion) == list(study.state.result_choices) == ["hall_depth"]


def test_a_citation_can_be_kept_while_the_name_is_removed_elsewhere(tmp_path):
    study = create_panel()
    study.save_as(tmp_path / "study.elicit")
    study.configure(briefing="Hall is on the panel.")
    study.edit_question("flow", background="See Hall and Mothes.")
    assert study.list_name_matches()[["name", "location", "kept"]].to_numpy().tolist() == [
        ["Hall", "The briefing", False],
        ["Hall", "Question flow", False],
    ]
    study.keep_name("Hall and Mothes")
    report = get_report_text(ew.Study(study.path))
    assert "Hall and Mothes" in report and "[…] is on the panel" in report
    study.keep_name("Hall and Mothes", keep=False)
    press_buttons(open_dashboard(study, "Files", False).page, "Keep “Hall” here")
    assert study.list_name_matches()["kept"].tolist() == [True, False]
    study.add_expert("Jo Hall")
    assert "Hall" not in get_report_text(study)
    with pytest.raises(ew.InputError, match="covers no match"):
        study.keep_name("Mothes")


@pytest.mark.parametrize("experts", [list("ABCDE"), ["Expert B", "expert_a", "1", "2", "c"]])
def test_no_alias_is_an_experts_id(experts):
    study = create_panel(experts)
    labels = {alias.removeprefix("Expert ") for alias in study.aliases.values()}
    assert len(labels) == 5 and not labels & {expert[-1].upper() for expert in experts}
    study.exclude(expert=experts[3], reason="Absent")
    assert study.aliases[experts[3]] in get_report_text(study)
    key = [[alias, expert] for expert, alias in study.aliases.items()]
    assert str([["Alias", "Expert"], *key]) in get_page_text(
        open_dashboard(study, "Files", False).page
    )


def test_shared_aliases_are_stable():
    study = create_panel()
    ew.merge(study, create_panel(["Imported", "Another"]))
    study.share("flow")
    study.add_expert("Leaver"), study.add_expert("Late")
    expected = study.aliases
    study.remove_expert("Leaver"), study.undo_merge(), study.rename_expert("Hall", "Hull")
    expected["Hull"] = expected["Hall"]
    assert study.aliases == {expert: expected[expert] for expert in study.experts}
    study.add_expert(expected["Berg"])
    assert [
        expert_id
        for expert_id in expected
        if study.aliases.get(expert_id, 0) not in (0, expected[expert_id])
    ] == ["Berg"]


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({"most": range(7)}, []),
        ({"five": range(5), "four": range(4)}, ["five"]),
        ({"first": range(4), "last": range(3, 8)}, ["last"]),
        ({"first": range(4), "last": range(4, 8)}, ["first", "last"]),
    ],
)
def test_no_tag_pool_isolates_an_expert(tags, expected):
    study = create_panel([f"E{index}" for index in range(8)])
    study.add_question("sparse")
    for index, expert in enumerate(study.experts):
        study.tag_expert(expert, [tag for tag in tags if index in tags[tag]])
        if index not in (2, 3, 4):
            study.answer(expert, "sparse", (1, 2, 3 + index))
    study.add_expert("No answers"), study.add_expert("None either")
    percentiles = StudyResults(study, anonymous=True).tag_percentiles
    assert {tag: list(frame.index) for tag, frame in percentiles.items()} == {
        tag: ["seed", "flow"] for tag in expected
    }
    assert set(StudyResults(study).tag_percentiles) == set(tags)


def test_results_files_are_anonymous_unless_names_are_requested(tmp_path):
    study = create_panel()
    study.rename_question("flow", "berg_flow")
    for options, has_names in (({}, False), ({"names": True}, True)):
        (path,) = ew.write_results(study, tmp_path / "results.xlsx", **options)
        ew.write_samples(study, tmp_path / "samples.csv", 5, **options)
        assert ("Okafor" in read_cells(path.read_bytes())) == has_names
        assert ("berg" in (tmp_path / "samples.csv").read_text("utf-8")) == has_names
    dashboard = open_dashboard(study, "Distributions", False)
    redirect_downloads(dashboard, tmp_path)
    press_buttons(dashboard.page, "Save as CSV table")
    assert "berg" not in (tmp_path / "Untitled study samples.csv").read_text("utf-8")


@pytest.mark.parametrize("tab", ["Questions", "Scores", "Robustness", "Summary", "Distributions"])
def test_saved_charts_are_anonymous_unless_names_are_requested(tab):
    study = ew.simulated_workshop(4, 5, 1)
    study.rename_expert("Simulated 1", "Okafor")
    study.rename_question("T1", "okafor_depth")
    study.edit_question("okafor_depth", title="Okafor's depth", unit="Okafors", answers="keep")
    dashboard, saved_charts = open_dashboard(study, tab, False), []
    dashboard.model.host = dashboard.model.host._replace(
        save_chart=lambda plot, _: saved_charts.append(msgspec.json.encode(plot.to_json()).decode())
    )
    if tab == "Robustness":
        select_option(dashboard.page, "Leave out", "experts")
    for has_names in (False, True):
        while not (
            figures := [
                block for block in list_page_blocks(dashboard.page) if isinstance(block, Figure)
            ]
        ):
            assert dashboard.page.is_busy
        dashboard.page.handle_command(figures[0].download_buttons[0].command)
        assert ("Okafor" in saved_charts.pop()) == has_names
        dashboard.model.exports_names = True


class RandomSession:
    """A driver of random study edits that independently tracks which texts are public."""

    NAMES = ("Lindqvist", "Nakamura", "Fontaine", "Petrova")
    TRUTHS = ("7319", "8461", "9572")

    def __init__(self, seed):
        self.random, self.study = random.Random(seed), create_panel(truth=6283)
        self.dashboard = open_dashboard(self.study)
        self.study.set_consensus("flow", (2, 9, 30))
        self.study.share("flow")
        self.mentions, self.public = {}, set()  # Both are keyed by each text's unique token.

    def create_text(self):
        token = f"token{len(self.mentions)}x"
        self.mentions[token] = self.random.choice([*self.NAMES, *self.TRUTHS, "nothing"])
        return token, f"{token} {self.mentions[token]}"

    def write_privately(self):
        token, text = self.create_text()
        study, kind = self.study, self.random.choice(["notes", "minutes", "rationale", "reason"])
        target = {"question": "flow", "kind": kind}
        if kind == "notes":
            study.set_discussion("flow", text)
        elif kind == "minutes":
            study.set_consensus("flow", (2, 9, 30), minutes=text)
        elif kind == "rationale":
            study.answer("Berg", "flow", (1, 2, 3), rationale=text)
            target = {"expert": "Berg", "question": "flow"}
        else:
            study.exclude(expert=study.experts[1], reason=text)
            target = {"expert": study.experts[1]}
        if self.random.random() < 0.6:
            study.release(**target)
            self.public.add(token)
            if self.random.random() < 0.2:
                study.withhold(**target)
                self.public.remove(token)

    def write_on_projector(self):
        token, text = self.create_text()
        fill_field(self.dashboard.page, self.random.choice([NOTES_LABEL, "Minutes"]), text)
        press_buttons(self.dashboard.page, "Save the consensus")
        self.public.add(token)

    def add_secret(self):
        study, secret = self.study, self.random.choice(self.NAMES + self.TRUTHS)
        if secret in study.experts or str(int(study.questions["seed"].truth)) == secret:
            return
        if secret in self.TRUTHS:
            study.edit_question("seed", truth=int(secret))
        elif self.random.random() < 0.5:
            study.rename_expert(study.experts[1], secret)
        else:
            study.add_expert(secret)
        self.public -= {token for token in self.public if self.mentions[token] == secret}

    def apply_step(self):
        share = partial(self.study.share, "flow")
        actions = [self.write_privately, self.write_on_projector, self.add_secret, share]
        self.random.choices([*actions, self.study.open_round], [5, 2, 4, 2, 1])[0]()


@pytest.mark.parametrize("seed", range(2))
def test_no_private_text_name_or_truth_reaches_any_audience(seed):
    session, token_counts = RandomSession(seed), Counter()
    study = session.study
    for step in range(30):
        session.apply_step()
        outputs = {
            "projector": get_projected_text(session.dashboard),
            "interview": get_interview_text(study, "Okafor"),
        }
        if step % 10 == 9:
            outputs["report"] = get_report_text(study)
            outputs["results"] = read_cells(
                results_export.serialize_results_workbook(StudyResults(study, anonymous=True))
            )
            outputs["questionnaire"] = render_questionnaire(study, "Okafor").decode()
            outputs["workbook"] = read_cells(render_expert_workbook(study, "Okafor"))
        for audience, text in outputs.items():
            tokens = set(re.findall(r"token\d+x", text))
            assert tokens <= session.public, (step, audience)
            token_counts[audience] += len(tokens)
            remainder = re.sub(r"token\d+x \w+", "", text).replace("\u202f", "")
            secrets = ["Berg", "Hall", *session.NAMES]
            # The report and results include the seeds' truths.
            if audience not in ("report", "results"):
                secrets.append(str(int(study.questions["seed"].truth)))
            assert not re.findall(rf"(?<![\w.])(?:{'|'.join(secrets)})\b", remainder), audience
    assert token_counts["projector"] and token_counts["interview"]
    assert not any(isinstance(entry.event, events.TruthsRevealed) for entry in study.state.events)


def test_names_in_links_and_joined_words_are_listed_and_removed():
    study = ew.Study()
    study.add_question("depth", "See https://example.org/~berg/notes", title="AnnaBerg's well")
    study.answer("Anna Berg", "depth", (1, 2, 3))
    study.configure(briefing="[Notes](https://example.org/anna-berg)")
    assert len(study.list_name_matches()) >= 3
    ew.write_report(study, "report.html")
    assert "berg" not in Path("report.html").read_text("utf-8").lower()


def test_recovery_does_not_publish_text_whose_withdrawal_was_lost():
    study = ew.Study("damaged.elicit")
    study.add_question("depth")
    study.answer("E1", "depth", (1, 2, 3), rationale="A confidential borehole")
    study.release("E1", "depth")
    study.withhold("E1", "depth")
    study.configure(title="Wells")
    damaged = study.path.read_bytes().replace(b'"copy": null', b'"copy": nule')
    Path("copy.elicit").write_bytes(damaged)
    assert "private again" in repr(ew.recover("copy.elicit", "recovered.elicit"))
    ew.write_report(ew.Study("recovered.elicit"), "report.html")
    assert "borehole" not in Path("report.html").read_text("utf-8")


def test_names_in_minutes_typed_on_the_projector_are_listed_and_removed_from_the_report():
    study = ew.Study()
    study.add_question("depth")
    study.answer("Anna Berg", "depth", (1, 2, 3))
    minutes = study.release_text_typed_while_presenting(
        ReleasableText("", "depth", ""), "Berg objected."
    )
    study.set_consensus("depth", (1, 2, 3), minutes=minutes)
    assert study.list_name_matches().name.tolist() == ["Berg"]
    ew.write_report(study, "report.html")
    assert "[…] objected." in Path("report.html").read_text("utf-8")


def test_ending_presentation_mode_elsewhere_does_not_reopen_a_private_tab(study):
    dashboard = ew.Dashboard(study, tab="Files")
    for is_presenting in (True, False):
        ew.Study(study.path).set_presentation_mode(is_presenting)
        dashboard.refresh()
        assert dashboard.frame.tab == "questions"

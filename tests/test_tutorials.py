"""Tests that follow each tutorial's steps in order, and check each claim where it is made."""

import re

import nbformat
import numpy as np
import pytest

import elicit_widgets as ew
from elicit_widgets.training.question_bank import read_question_bank
from elicit_widgets.training.scoring import compute_percentile_points
from elicit_widgets.ui.commands import UploadChunk
from elicit_widgets.widgets.tutorial import LiveTable, Tutorial, TutorialStep
from tests.helpers.files import get_time_from_now, write_answer_file
from tests.helpers.pages import redirect_downloads
from tests.helpers.tutorials import TUTORIAL_PATHS, TutorialReader

LEVELS = 0.05, 0.5, 0.95
ANALYST_TUTORIAL_NUMBER = 6


def parse_percentage(cell):
    return float(cell.removesuffix("%"))


@pytest.mark.parametrize("number", sorted(TUTORIAL_PATHS))
def test_code_is_hidden_except_for_analysts(number):
    cells = nbformat.read(TUTORIAL_PATHS[number], 4).cells
    hidden_flags = {
        cell.metadata.get("jupyter", {}).get("source_hidden", False)
        for cell in cells
        if cell.cell_type == "code"
    }
    assert hidden_flags == {number != ANALYST_TUTORIAL_NUMBER}


def test_tutorial_widget_shows_current_step_and_ignores_clicks_past_the_ends():
    first_input, second_input = ew.PercentileInput(), ew.PercentileInput()
    tutorial = Tutorial(TutorialStep("A", first_input, "a"), TutorialStep("B", second_input, "b"))
    _, body = tutorial.children
    for button, expected_input in (
        (tutorial.next_button, second_input),
        (tutorial.previous_button, first_input),
    ):
        button.click()
        button.click()
        assert body.children == (expected_input,) and button.disabled


def test_live_table_shows_no_stale_values_while_input_is_incomplete():
    study, percentile_input = ew.space_debris(), ew.PercentileInput((1, 2, 3))
    table = LiveTable(lambda _: ew.score(study)[["calibration"]], percentile_input)
    assert "Expert 2" in table.children[-1].value
    percentile_input.value = None
    assert "Expert 2" not in table.children[-1].value


def test_trainer_tutorial_in_order(tmp_path):
    reader = TutorialReader(1)

    def enter_interval_around_truth(width_fraction):
        """Extend the interval by `width_fraction` of the way to each bound, and return it."""
        question = reader.session.study.questions[reader.session.current_question_id]
        limits = np.clip(question.limits, -1e3 * abs(question.truth), 1e3 * abs(question.truth))
        low, high = question.truth + width_fraction * (limits - question.truth)
        reader.enter_answer(low, question.truth, high)

    enter_interval_around_truth(0.001)
    reader.go_to_next_step()
    reader.press_buttons("The wheel")
    assert "less than 90% sure" in reader.screen_text
    reader.press_buttons("Lock and see the truth")

    reader.go_to_next_step()
    reader.press_buttons("Next question")
    enter_interval_around_truth(0.9)
    reader.press_buttons("Lock and see the truth")
    assert len(reader.session.score_locked_answers()) == 2
    reader.assert_step_says("with the same median, scores more if it also contains the true value")
    for item in read_question_bank(None):
        if item.question.kind_definition.gives_percentiles:
            truth, (low, high) = item.question.truth, item.question.limits
            extent = np.array([low - truth, 0, min(high - truth, 1e6 * abs(truth))])
            points = [
                compute_percentile_points(
                    item.question, truth + fraction * extent, LEVELS, item.baseline_loss
                )
                for fraction in (0.9, 0.5, 0.1)
            ]
            assert points[0] < points[1] < points[2]

    reader.go_to_next_step()
    reader.assert_step_says("professional experts manage about five")  # tested below

    reader.go_to_next_step()
    reader.select_option("Ask for", "True or false")
    reader.assert_step_says("saved in my-training.elicit")
    assert ew.Study(tmp_path / "my-training.elicit").state.answers
    reader.finish_tutorial()


def test_professional_experts_cover_about_five_of_ten_truths(real_studies):
    scores = [ew.score(study) for study in real_studies.values() if study.levels == LEVELS]
    coverage = np.concatenate(
        [(table["5-50%"] + table["50-95%"]) / table.seeds for table in scores]
    )
    assert round(10 * np.nanmean(coverage)) == 5


def test_over_precision_tutorial_in_order():
    reader = TutorialReader(2)

    def get_parameter(label):
        return float(reader.get_table_row(label)["Fitted to 26 answers"])

    def get_corrected_low():
        return float(reader.get_table_row("Corrected")["5th"])

    def edit_question_14_and_undo():
        """Return θL before and after the edit, which the step must state."""
        assert reader.session.screen.form.content.value == (5.4, 5.8, 6.2)
        before = get_parameter("Lower spread multiplier")
        reader.enter_answer(5.2, 5.8, 6.2)
        after = get_parameter("Lower spread multiplier")
        reader.assert_step_says("to 5.2", f"falls from {before} to {after}")
        reader.press_buttons("Undo")
        return before - after

    reader.assert_step_says("26 questions, and 21 true values", "High, to 9", "falls to 20")
    assert "21 of 26" in reader.screen_text
    reader.enter_answer(0, 1.1, 9)
    assert "20 of 26" in reader.screen_text
    reader.press_buttons("Undo")

    reader.go_to_next_step()
    reader.select_option("Method", "Normal")
    reader.assert_step_says(f"θ = {get_parameter('Spread multiplier')}.")

    reader.go_to_next_step()
    reader.select_option("Method", "Bi-Normal")
    reader.select_option("Go to", r"14\.")
    binormal_change = edit_question_14_and_undo()

    reader.go_to_next_step()
    truth = reader.variables["study"].questions["Q14"].truth
    in_sample_label = "Let a correction use its own question's true value"
    reader.assert_step_says(f"here is {truth:g}.", f"percentile, {get_corrected_low()}, misses it")
    reader.press_buttons(in_sample_label)
    assert get_corrected_low() == truth
    reader.press_buttons(in_sample_label)

    reader.go_to_next_step()
    reader.select_option("Method", "Multi-Parameter")
    assert 0 < edit_question_14_and_undo() < binormal_change / 2

    reader.go_to_next_step()
    reader.select_option("Method", "Predictive")
    reader.assert_step_says("a wider interval here, which contains the true value")
    assert get_corrected_low() < truth

    reader.go_to_next_step()
    table = reader.widget.table
    reader.assert_step_says("is 1 with no correction", "does not have the lowest loss")
    assert table.loss["uncorrected"] == 1 and table.loss[table.rmse.idxmin()] > table.loss.min()
    reader.finish_tutorial()


def test_partition_dependence_tutorial_in_order():
    reader = TutorialReader(3)
    reader.assert_step_says("nine ranges", "The fit appears with your first answer")
    assert len(reader.session.screen.form.spec["ranges"]) == 9 and not reader.session.screen.plots
    reader.enter_answer(0.2, *[None] * 8)
    assert reader.session.screen.plots
    reader.enter_answer(0.2, 0.4, 0.5, 0.5, 0.9, 0.7, 0.2, 0.8, 0.55)

    reader.go_to_next_step()
    assert "add up to 130%" in reader.screen_text

    reader.go_to_next_step()
    reader.assert_step_says("each 90% credible interval, drawn as an orange line, is wide")
    limits = re.findall(r"'([\d.]+)% to (\d+)%'", reader.screen_text)
    assert len(limits) == 4 + 3 and all(float(high) - float(low) > 10 for low, high in limits)

    reader.go_to_next_step()
    reader.assert_step_says("from 20 to 170", "less than half as wide", "contains the simulated")
    small, large = reader.widget.table, reader.set_input_value(170)
    assert (large.high - large.low < (small.high - small.low) / 2).all()
    assert large.simulated.between(large.low, large.high).all()

    reader.go_to_next_step()
    for table in reader.widget.table, reader.set_input_value("minlog"):
        assert (table.loc["De-biased"] < table.loc["Scaled to 100%"]).all()
    reader.finish_tutorial()


def test_classical_model_tutorial_in_order():
    reader = TutorialReader(4)
    before, after = (
        reader.widget.table.information,
        reader.set_input_value((40, 45, 50)).information,
    )
    reader.assert_step_says(
        "from 40 to 50", "median at 45", f"rises from {before.You} to {after.You}."
    )

    reader.go_to_next_step()
    information = reader.set_input_value((80, 85, 90)).information
    reader.assert_step_says("80 to 90, with a median of 85", f"stays high, at {information.You}.")
    reader.assert_step_says("scores as well as expert 2")
    assert information["3"] == information["2"]

    reader.go_to_next_step()
    even, initial = reader.widget.table.loc["Even"], reader.widget.table.loc["Exact"]
    reader.assert_step_says(f"lowers the score from {even.calibration} to {initial.calibration}.")

    def score_answer(*percentiles):
        return reader.set_input_value(percentiles).loc["Exact"]

    reader.go_to_next_step()
    at_59, at_45 = score_answer(20, 59, 80), score_answer(20, 45, 80)
    reader.assert_step_says("median to 59", f"jumps to {at_59.calibration}.", "median to 45")
    reader.assert_step_says(f"stays at {at_45.calibration}, and the weight is {at_45.weight}.")

    reader.go_to_next_step()
    miss = score_answer(70, 80, 90)
    reader.assert_step_says(
        "70 to 90 and a median of 80", f"falls to {miss.calibration},", "more than triples"
    )
    reader.assert_step_says(f"weight only falls from {at_45.weight} to {miss.weight}.")
    assert miss.information > 3 * at_45.information and miss.weight < at_45.weight

    reader.go_to_next_step()
    narrow_miss = score_answer(61, 62, 63)
    reader.assert_step_says("61 to 63, with a median of 62", f"stays at {narrow_miss.calibration}.")
    reader.assert_step_says(f"rises to {narrow_miss.weight}, which is more than any")
    assert narrow_miss.weight > max(initial.weight, at_59.weight, at_45.weight, miss.weight)
    reader.finish_tutorial()


def test_workshop_tutorial_in_order(tmp_path):
    reader = TutorialReader(5)
    study = reader.variables["study"]
    redirect_downloads(reader.widget, tmp_path)

    def interview_expert(expert_id, question_number, *percentiles):
        reader.select_option("Interview", expert_id)
        reader.press_buttons("Start interview")
        reader.select_option("Go to", rf"{question_number}\.")
        reader.enter_answer(*percentiles)
        assert "true value" not in reader.screen_text
        reader.press_buttons("End interview", "Show the dashboard")

    def list_weights(heading):
        rows = [reader.get_table_row(f"Simulated {number}") for number in range(1, 9)]
        return sorted(parse_percentage(row[heading]) for row in rows)

    seed_count = sum(question.is_seed for question in study.questions.values())
    reader.assert_step_says(f"{seed_count} seed", f"{len(study.questions) - seed_count} other")
    reader.press_buttons("New question")
    reader.select_option("What is asked for", "Percentiles")
    reader.fill_field("Question", "How many wells will be drilled?")
    reader.press_buttons("Add question")

    reader.go_to_next_step()
    reader.press_buttons("Experts")
    reader.fill_field("Names", "Newcomer")
    reader.press_buttons("Add experts", "Try the questionnaire")
    revision = study.state.revision
    reader.enter_answer(1, 2, 3)
    reader.press_buttons("End the dry run")
    assert study.get_current_state().revision == revision and len(study.experts) == 9

    reader.go_to_next_step()
    reader.press_buttons("Collect", "Progress")
    interview_expert("Newcomer", len(study.questions), 1, 2, 3)
    assert study.percentiles().loc["Newcomer"].index.tolist() == list(study.questions)[-1:]

    reader.go_to_next_step()
    reader.press_buttons("Send")
    reader.select_option("Send to", "Newcomer")
    reader.press_buttons("Questionnaire")
    (questionnaire_path,) = tmp_path.glob("*.html")
    for label in "Review and save", "Save answer file":
        reader.assert_step_says(label)
        assert label in questionnaire_path.read_text("utf-8")
    path = tmp_path / "answers.json"
    write_answer_file(study, path, "Newcomer", get_time_from_now(0), S1=(15, 20, 30, ""))
    reader.press_buttons("Import")
    reader.send_command(
        UploadChunk("files", path.name, path.read_bytes(), size=path.stat().st_size)
    )
    reader.press_buttons("Apply")
    assert study.percentiles().loc["Newcomer", "S1"].tolist() == [15, 20, 30]

    reader.go_to_next_step()
    reader.press_buttons("Discuss", "Questions", "Presentation mode")
    reader.select_option("Question", "S1:")
    displayed_text = reader.screen_text + str(reader.plots)
    assert "Expert A" in displayed_text and "Simulated 1" not in displayed_text
    assert str(study.questions["S1"].truth) not in reader.screen_text
    reader.press_buttons("Presentation mode")

    reader.go_to_next_step()
    reader.press_buttons("Collect", "Progress", "Open round 2", "Open the round")
    assert study.state.round == 2 and not study.state.revealed

    reader.go_to_next_step()
    reader.assert_step_says("question 16", "choose T1")
    interview_expert("Simulated 1", 16, 18, 24, 35)
    reader.press_buttons("Discuss", "Questions")
    reader.select_option("Question", "T1:")
    assert "Round 1" in str(reader.plots[0])

    reader.go_to_next_step()
    reader.press_buttons("Results", "Summary", "Scores")
    reader.assert_step_says(
        "eight simulated experts has some weight", "three of them have over 99%"
    )
    assert list_weights("Predictive weight")[0] > 1
    reader.select_option("Weights", "Global")
    assert sum(list_weights("Weight")[-3:]) > 99

    reader.go_to_next_step()
    reader.press_buttons("Robustness")
    assert "With one seed question left out" in reader.screen_text
    reader.press_buttons("Validation")
    assert "seed questions that the weights had not seen" in reader.screen_text

    reader.go_to_next_step()
    reader.press_buttons("Files", "Report", "Feedback sheet", "Make the sheet")
    assert len(list(tmp_path.glob("*.html"))) == 3
    reader.finish_tutorial()


def test_analyst_tutorial_in_order(capsys):
    cells, variables = nbformat.read(TUTORIAL_PATHS[ANALYST_TUTORIAL_NUMBER], 4).cells, {}
    text = " ".join(cell.source for cell in cells if cell.cell_type == "markdown")
    for cell in cells:
        if cell.cell_type == "code":
            exec(cell.source, variables)

    def parse_printed_results(alpha):
        capsys.readouterr()
        variables["print_nitrate_load"](alpha)
        count, *quantiles = (line.split()[-1] for line in capsys.readouterr().out.splitlines())
        return int(count), [float(quantile) for quantile in quantiles]

    slider = variables["print_nitrate_load"].widget.children[0]
    assert f"Drag the **{slider.description}** slider" in text and slider.max >= 0.15
    assert "three experts are left at 0.01, and one at 0.15" in text
    assert (parse_printed_results(0.01)[0], parse_printed_results(0.15)[0]) == (3, 1)
    assert "The result barely moves up to 0.1," in text
    assert parse_printed_results(0.1)[1] == pytest.approx(parse_printed_results(0)[1], rel=0.06)
    draws = ew.pool(variables["study"]).sample(20_000, seed=1)
    assert "are independent" in text and abs(draws.T2.corr(draws.T3)) < 0.03
    assert "equal weights have a loss of 1" in text
    assert ew.cross_validate(variables["study"]).loss["equal"] == 1


def test_prior_tutorial_in_order():
    reader = TutorialReader(7)

    def get_upper_tail():
        return round(float(re.search(r"above ([\d.]+) days", reader.screen_text)[1]))

    before = get_upper_tail()
    reader.enter_answer(4, 7, 14)
    reader.assert_step_says("10 to 14", f"from about {before} days to about {get_upper_tail()}.")

    reader.go_to_next_step()
    assert reader.get_table_row("You")["75th"] == "14"
    reader.assert_step_says("4.2, 6.5 and 9.6")
    for ordinal, text in ("25th", "4.2"), ("50th", "6.5"), ("75th", "9.6"):
        reader.fill_field(f"Agreed {ordinal}", text)
    reader.press_buttons("Save the consensus")

    reader.go_to_next_step()
    reader.press_buttons("Results", "Distributions")
    reader.select_option("Result", "The consensus")
    families = "Weibull", "Lognormal", "Gamma"
    rows = [reader.get_table_row(family) for family in families]
    reader.assert_step_says("a median near 6.5 days")
    assert [float(row["50th"]) for row in rows] == pytest.approx([6.5] * 3, abs=0.15)
    lowest, _, highest = sorted(float(row["SD"]) for row in rows)
    reader.assert_step_says(f"range from {lowest:.1f} to {highest:.1f} days")

    reader.go_to_next_step()
    reader.press_buttons("Presentation mode")
    for family in families:
        reader.select_option("Family", family)
        assert re.search(rf"\b{get_upper_tail()}( days)? for \*\*{family}", reader.step_text)
    reader.press_buttons("Presentation mode")

    reader.go_to_next_step()
    assert "The result is Gamma" in reader.screen_text
    assert "stay ~ gamma" in ew.distribution(reader.variables["study"], "stay").code("stan", "stay")
    reader.finish_tutorial()


def test_events_tutorial_in_order():
    reader = TutorialReader(8)
    reader.assert_step_says("40 statements", "less steeply than the diagonal", "95%", "down to 74%")
    (dots,) = [
        series for series in reader.session.screen.plots["answer"].series if series.kind == "circle"
    ]
    assert np.polyfit(dots.x, dots.y, 1)[0] < 0.5 and dots.y[-1] < dots.x[-1]
    assert "74%" in reader.screen_text

    reader.go_to_next_step()
    reader.assert_step_says("to 5%", "raises it to 26%", "1 in 10000", "is left as it is")
    reader.enter_answer(0.05)
    assert "26%" in reader.screen_text
    reader.enter_answer(1e-4)
    assert "leaves this answer as it is" in reader.screen_text

    reader.go_to_next_step()
    rows = {name: reader.get_table_row(name) for name in ("Bold", "Sharp", "Vague")}
    reader.assert_step_says("Bold has the most", "Vague has the least", "Sharp gets over 90%")
    assert max(rows, key=lambda name: float(rows[name]["Calibration"])) == "Bold"
    assert min(rows, key=lambda name: float(rows[name]["Resolution"])) == "Vague"
    assert parse_percentage(rows["Sharp"]["Weight"]) > 90

    reader.go_to_next_step()
    reader.press_buttons("Discuss", "Questions")
    mean, pool = (reader.get_table_row(label)["Yes"] for label in ("Mean", "Predictive pool"))
    reader.assert_step_says(f"Mean is {mean}", f"so it gives {pool}")
    reader.finish_tutorial()


def test_four_step_tutorial_in_order():
    reader = TutorialReader(9)

    def get_pool_interval(row_label):
        row = reader.get_table_row(row_label)
        return float(row["5th"]), float(row["95th"])

    reader.assert_step_says("60% sure of 4 to 10", "interval of 3 to 12", "confidence to 50%")
    assert "3 to 12" in reader.screen_text
    reader.enter_answer(4, 10, 6, 0.5)
    reader.assert_step_says("widens to 3 to 13")
    assert "3 to 13" in reader.screen_text

    reader.go_to_next_step()
    reader.press_buttons("Next")
    reader.assert_step_says("a probability of one half to no chicks", "a vertical step")
    curve = reader.session.screen.plots["answer"].series[0]
    assert list(curve.x[:2]) == [0, 0] and curve.y[1] == 0.5

    reader.go_to_next_step()
    nests = reader.variables["study"].percentiles().xs("nests", level="question")
    low, high = get_pool_interval("Equal weights")
    reader.assert_step_says("{:g}, {:g} and {:g} nests".format(*nests[0.5]))
    reader.assert_step_says(f"{low:g} to {high:g}, which contains all three")
    assert nests[0.5].between(low, high).all()

    reader.go_to_next_step()
    reader.select_option("Weights", "Mean of quantiles")
    low, high = get_pool_interval("Mean of quantiles")
    reader.assert_step_says("no wider than their average interval", "excludes two of the three")
    assert high - low <= (nests[0.95] - nests[0.05]).mean()
    assert nests[0.5].between(low, high).sum() == 1

    reader.go_to_next_step()
    reader.select_option("Weights", "Equal")
    reader.press_buttons("Next")
    reader.assert_step_says("over one third", "5th percentile is 0")
    chicks = ew.pool(reader.variables["study"]).distribution("chicks")
    assert chicks.mass(0) > 1 / 3 and np.mean(chicks.rvs(10_000, 1) == 0) > 1 / 3
    assert get_pool_interval("Equal weights")[0] == 0
    reader.finish_tutorial()


def test_tree_and_total_tutorial_in_order():
    """The browser computes the sum of shares and the scatter plot, so they have a browser test."""
    reader = TutorialReader(10)
    reader.assert_step_says("from 40 to 55", "never normalised")
    reader.enter_answer(20, 55, 60)
    assert [form.content.value[1] for form in reader.session.screen.table.forms] == [55, 60]

    reader.go_to_next_step()
    reader.select_option("Go to", ".*go together")
    reader.assert_step_says("from 85% to 50%")
    assert reader.session.screen.form.content.value == (0.85,)
    reader.enter_answer(0.5)

    reader.go_to_next_step()
    reader.select_option("Question", "Tree: Winter")
    reader.assert_step_says(f"Mean is {reader.get_table_row('1.1 wet → a flood')['Mean']}")

    reader.go_to_next_step()
    reader.select_option("Question", "Derived: Total cost")
    for label in "As asked", "Independent":
        row = reader.get_table_row(label)
        low, high = round(float(row["5th"])), round(float(row["95th"]))
        assert re.search(rf"{label}\*\*( one)?, {low} to {high} million", reader.step_text)
    reader.assert_step_says("Lower Town has the wider interval, so it contributes most")
    assert "follows “Lower” most closely" in reader.screen_text
    reader.finish_tutorial()

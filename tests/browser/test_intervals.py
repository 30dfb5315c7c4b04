import re

import pytest
from playwright.sync_api import expect

from tests.helpers.charts import expect_bars
from tests.helpers.lab import click_button

PERCENTS = [20, 35, 50, 30, 75, 60, "", 80, 45]


@pytest.mark.parametrize("layout", ["same-page", "separate-pages"])
def test_interval_question_is_answerable_in_each_layout(served_study, server, page, layout):
    served_study.add_question("jobs", "Unemployment?", unit="%", cuts=[8.5, 9, 10], layout=layout)
    served_study.bookmark("E1", "jobs")
    study_code = f"ew.Study('{served_study.path.name}')"
    server.run_notebook(page, f"import elicit_widgets as ew\new.Interview({study_code}, 'E1')")
    inputs = page.locator(".ew-probability input:visible")
    expect(inputs).to_have_count(9 if layout == "same-page" else 1)
    page.get_by_label("Less than 8.5%").focus()
    for percent in PERCENTS:
        page.keyboard.type(str(percent))
        if percent != PERCENTS[-1]:
            click_button(
                page, "Next"
            ) if percent == 20 and layout != "same-page" else page.keyboard.press("Enter")
    expect(page.locator(".bqplot.figure")).to_have_count(0)
    click_button(page, "I have finished: show how my answers fit together")
    expect(page.get_by_text("add up to").first).to_be_visible()
    stated_probabilities = {"less than 8.5%": 0.2, "8.5% to 9%": 0.35, "9% to 10%": 0.3}
    expect_bars(
        page,
        "Your probabilities",
        {label: (0, probability) for label, probability in stated_probabilities.items()},
    )
    answer = served_study.history().iloc[-1]
    assert list(answer.value.values()) == [p / 100 if p else None for p in PERCENTS]
    assert (" ".join(answer.value), answer.layout) == ("A B AB C ABC BC D BCD CD", layout)

    page.locator(".ew-bar:visible").last.click(position={"x": 1, "y": 5})
    expect(page.get_by_text(re.compile(r"“more than 9%” \(\d%\)")).first).to_be_visible()
    expect(page.locator(".ew-status")).to_have_text("Saved.")
    assert served_study.history().iloc[-1].saw_feedback

from playwright.sync_api import expect

from tests.browser.test_accessibility import list_axe_violations
from tests.helpers.files import LONG_HEADER, get_percentiles_by_pair, write_text_file
from tests.helpers.lab import click_button, go_to_tab, upload_files


def test_import_previews_applies_and_undoes_12_mb_file(served_study, server, page, tmp_path):
    served_study.answer("E1", "flow", (1, 2, 3))
    padding = "".join(f"E1,flow,4,5,6,,{'x' * 100_000}\n" for _ in range(120))
    large = write_text_file(
        tmp_path, "large.csv", LONG_HEADER.replace("\n", ",padding\n") + padding
    )
    form = write_text_file(tmp_path, "form.csv", "Name,Q1_5,Q1_50,Q1_95\n<b>E2</b>,7,8,9")
    server.open_path(page, served_study.path.name)
    go_to_tab(page, "Import")
    upload_files(page, large, form)
    expect(page.get_by_role("row", name="E1 flow changed 1 / 2 / 3 4 / 5 / 6")).to_be_visible()
    page.get_by_label("Which question is 'Q1'?").select_option(label="depth: How deep?")
    expect(page.get_by_role("row", name="<b>E2</b> depth added 7 / 8 / 9")).to_be_visible()
    assert list_axe_violations(page, ".ew-view") == [] and get_percentiles_by_pair(
        served_study
    ) == {("E1", "flow"): [1, 2, 3]}
    page.get_by_label("Changed answers (1)").uncheck()
    expect(page.get_by_role("row", name="E1 flow left out, because you chose")).to_be_visible()
    page.get_by_label("Changed answers (1)").check()
    expect(page.get_by_role("row", name="E1 flow changed")).to_be_visible()
    click_button(page, "Apply")
    expect(page.get_by_text("The import brought 1 new answer, 1 changed answer")).to_be_visible()
    assert get_percentiles_by_pair(served_study) == {
        ("E1", "flow"): [4, 5, 6],
        ("<b>E2</b>", "depth"): [7, 8, 9],
    }
    click_button(page, "Undo it")
    expect(page.get_by_role("row", name="Experts (1) <b>E2</b>")).to_be_visible()
    click_button(page, "Undo the import")
    expect(page.get_by_text("The import of large.csv and form.csv was undone")).to_be_visible()
    assert get_percentiles_by_pair(served_study) == {("E1", "flow"): [1, 2, 3]}


def test_oversized_file_is_rejected_before_upload(served_study, server, page, tmp_path):
    with (huge := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(101_000_000)
    server.open_path(page, served_study.path.name)
    go_to_tab(page, "Import")
    upload_files(page, huge)
    expect(page.get_by_text("huge.csv is 101.0 MB, and the limit is 100 MB.")).to_be_visible()


def test_role_menus_map_an_unknown_layout(served_study, server, page, tmp_path):
    text = (
        "Assessor,Depth few,Depth usual,Depth many,Flow few,Flow usual,Flow many\nE1,3,10,40,1,2,4"
    )
    server.open_path(page, served_study.path.name)
    go_to_tab(page, "Import")
    upload_files(page, write_text_file(tmp_path, "form.csv", text))
    expect(page.get_by_role("row", name="2 E1 3 10 40 1 2 4")).to_be_visible()
    for word, ordinal in (("few", "5th"), ("usual", "50th"), ("many", "95th")):
        menu = page.get_by_label(f"Role of Depth {word}")
        menu.focus()
        menu.select_option(label=f"{ordinal} percentile")
        expect(page.get_by_label(f"Role of Flow {word}")).to_have_value(f"{ordinal} percentile")
        expect(menu).to_be_focused()
    expect(page.get_by_role("row", name="2 E1 flow 1 / 2 / 4")).to_be_visible()
    expect(page.get_by_text("2 rows: 1 heading row and 1 imported.")).to_be_visible()
    assert list_axe_violations(page, ".ew-view") == []
    click_button(page, "Apply")
    expect(page.get_by_text("The import brought 2 new answers")).to_be_visible()
    assert get_percentiles_by_pair(served_study)["E1", "depth"] == [3, 10, 40]

import os
import signal

from playwright.sync_api import expect

from tests.helpers.charts import expect_curve
from tests.helpers.lab import (
    click_button,
    fill_percentiles,
    get_percentile_input,
    go_to_tab,
    run_lab_command,
)

STATUS_SELECTOR = ".ew-status"


def start_dashboard_interview(server, page, study):
    server.open_path(page, study.path.name)
    click_button(page, "Start interview")


def get_medians(study):
    return study.percentiles()[0.5].tolist()


def test_dropped_connection_is_reported_and_edit_is_saved_later(
    start_interview, served_study, page
):
    connection = {"up": True, "ends": []}

    def route_socket(socket):
        connection["ends"] += [socket, socket.connect_to_server()] if connection["up"] else []
        connection["up"] or socket.close()

    page.route_web_socket("**/channels*", route_socket)
    start_interview()
    fill_percentiles(page, 3, 10, 40)
    expect(page.locator(STATUS_SELECTOR)).to_have_text("Saved.")
    connection["up"] = False
    for endpoint in connection["ends"]:
        endpoint.close(code=4000)
    get_percentile_input(page, "50th").fill("20")
    expect(page.locator(STATUS_SELECTOR)).to_contain_text("Not saved yet")
    assert get_medians(served_study) == [10]
    connection["up"] = True
    expect(page.locator(STATUS_SELECTOR)).to_have_text("Saved.", timeout=60_000)
    assert get_medians(served_study) == [20]


def test_input_during_kernel_crash_is_kept_and_saved(served_study, server, page):
    served_study.add_expert("E1")
    start_dashboard_interview(server, page, served_study)
    fill_percentiles(page, 3, 10, 40)
    expect(page.locator(STATUS_SELECTOR)).to_have_text("Saved.")
    pid_output = page.evaluate(
        """async () => {
          const { kernel } = jupyterapp.shell.currentWidget.context.sessionContext.session;
          const ask = { code: "import os", user_expressions: { pid: "os.getpid()" } };
          return (await kernel.requestExecute(ask).done).content.user_expressions.pid.data;
        }"""
    )
    os.kill(int(pid_output["text/plain"]), getattr(signal, "SIGKILL", signal.SIGTERM))
    get_percentile_input(page, "50th").fill("20")
    expect(page.get_by_text("The kernel is restarting. Saved answers are safe.")).to_be_attached()
    expect(get_percentile_input(page, "50th")).to_have_value("20")
    expect(page.get_by_text("The kernel is restarting.")).to_have_count(0)
    expect(page.locator(STATUS_SELECTOR)).to_have_text("Saved.")
    expect(get_percentile_input(page, "50th")).to_have_value("20")
    assert get_medians(served_study) == [20]
    expect_curve(page, median=20)
    assert "12.537" not in page.content()


def test_rationale_typed_without_pause_survives_reload(served_study, server, page):
    served_study.add_expert("E1")
    start_dashboard_interview(server, page, served_study)
    fill_percentiles(page, 3, 10, 40)
    expect(page.locator(STATUS_SELECTOR)).to_have_text("Saved.")
    rationale = "The two nearest wells both struck water early, and the ground is the same."
    page.get_by_label("Your reasoning").press_sequentially(rationale, delay=15)
    assert page.locator(STATUS_SELECTOR).inner_text() == "Saving…"
    page.reload()
    expect(page.get_by_label("Your reasoning")).to_have_value(rationale)
    expect(page.locator(STATUS_SELECTOR)).to_have_text("Saved.")
    assert served_study.history().rationale.iloc[-1] == rationale


def test_unsent_edit_never_overwrites_later_answer(served_study, server, page):
    served_study.bookmark("E1", "depth")
    connection = {"up": True}

    def route_socket(socket):
        kernel = socket.connect_to_server()
        socket.on_message(lambda message: connection["up"] and kernel.send(message))

    page.route_web_socket("**/channels*", route_socket)
    start_dashboard_interview(server, page, served_study)
    get_percentile_input(page, "5th").wait_for()
    connection["up"] = False
    fill_percentiles(page, 3, 10, 40)
    expect(page.locator(STATUS_SELECTOR)).to_contain_text("Not saved yet")
    served_study.answer("E1", "depth", (5, 6, 7))
    server.stop_kernels()
    connection["up"] = True
    page.reload()
    expect(get_percentile_input(page, "50th")).to_have_value("6")
    expect(page.locator(STATUS_SELECTOR)).to_have_text("Saved.")
    assert get_medians(served_study) == [6]


def test_interview_syncs_between_two_tabs(start_interview, served_study, server, page):
    start_interview()
    other_page = page.context.new_page()
    code = f"import elicit_widgets as ew\new.Interview(ew.Study('{served_study.path.name}'), 'E1')"
    server.run_notebook(other_page, code)
    get_percentile_input(other_page, "5th").wait_for()
    fill_percentiles(page, 3, 10, 40)
    expect(get_percentile_input(other_page, "50th")).to_have_value("10")
    get_percentile_input(other_page, "50th").fill("20")
    expect(get_percentile_input(page, "50th")).to_have_value("20")
    assert served_study.history().value.tolist()[-2:] == [(3, 10, 40), (3, 20, 40)]


def test_detached_view_stops_polling(start_interview, page):
    heartbeats = []

    def record_heartbeats(socket):
        socket.on(
            "framesent", lambda data: heartbeats.append(1) if "heartbeat" in str(data) else None
        )

    page.on("websocket", record_heartbeats)
    start_interview()
    page.wait_for_timeout(2500)
    run_lab_command(page, "notebook:clear-all-cell-outputs")
    expect(page.locator(".ew-view")).to_have_count(0)
    page.wait_for_timeout(300)
    before = len(heartbeats)
    page.wait_for_timeout(2500)
    assert len(heartbeats) == before > 0


def test_interview_reconnects_after_external_kernel_restart(served_study, server, page):
    served_study.add_expert("E1")
    start_dashboard_interview(server, page, served_study)
    get_percentile_input(page, "5th").wait_for()
    (kernel,) = server.call_api("kernels")
    server.call_api(f"kernels/{kernel['id']}/restart", "POST")
    fill_percentiles(page, 3, 10, 40)
    expect(page.locator(STATUS_SELECTOR)).to_have_text("Saved.", timeout=60_000)
    assert get_medians(served_study) == [10] and "12.537" not in page.content()


def test_prepare_tab_draft_survives_kernel_restart(served_study, server, page):
    server.open_path(page, served_study.path.name)
    go_to_tab(page, "Prepare")
    click_button(page, "Title and briefing")
    page.get_by_label("Briefing", exact=True).fill("Welcome, all")
    expect(page.get_by_text("How it looks")).to_be_visible()
    page.evaluate("jupyterapp.shell.currentWidget.context.sessionContext.restartKernel()")
    expect(page.get_by_label("Briefing", exact=True)).to_have_count(0)
    go_to_tab(page, "Prepare")
    expect(page.get_by_text("What you had typed is back")).to_be_visible()
    click_button(page, "Title and briefing")
    click_button(page, "Save my text")
    expect(page.get_by_text("Saved.", exact=True)).to_be_visible()
    assert served_study.get_current_state().briefing == "Welcome, all"

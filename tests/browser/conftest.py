import os
import secrets

import pytest
from playwright.sync_api import expect, sync_playwright

import elicit_widgets as ew
from tests.helpers.lab import CHROMIUM, CHROMIUM_FLAGS, run_jupyter_server
from tests.helpers.lean_lab import write_lean_configuration
from tests.helpers.phones import Phone

expect.set_options(timeout=30_000)


VIEWPORT = {"width": 1400, "height": 1300}


@pytest.fixture(scope="session")
def browser():
    if not CHROMIUM:
        reason = "no Chromium: put it on the PATH, or set ELICIT_CHROMIUM"
        pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=CHROMIUM_FLAGS)


@pytest.fixture(scope="session")
def _lab_context(browser, tmp_path_factory):
    """Return a persistent context, whose cache of compiled scripts saves a second per page load."""
    return browser.browser_type.launch_persistent_context(
        tmp_path_factory.mktemp("profile"),
        executable_path=CHROMIUM,
        args=CHROMIUM_FLAGS,
        viewport=VIEWPORT,
    )


@pytest.fixture(scope="session")
def _session_server(browser, tmp_path_factory):
    """Yield a lean server. A test that starts its own server gets the default configuration."""
    directory = tmp_path_factory.mktemp("lab")
    write_lean_configuration(directory / ".jupyter")
    with run_jupyter_server(directory) as server:
        yield server


@pytest.fixture
def server(_session_server):
    yield _session_server
    _session_server.stop_kernels()


@pytest.fixture
def page(browser, request):
    if "server" not in request.fixturenames:
        with browser.new_context(viewport=VIEWPORT) as context:
            yield context.new_page()
        return
    context, server = map(request.getfixturevalue, ("_lab_context", "server"))
    blank_page = context.pages[0]
    yield context.new_page()
    for open_page in context.pages[1:]:
        open_page.close()
    storage = {"origin": server.url, "storageTypes": "local_storage,cookies"}
    context.new_cdp_session(blank_page).send("Storage.clearDataForOrigin", storage)


@pytest.fixture
def served_study(study, server):
    """Return the `study` fixture, saved in the Jupyter server's directory."""
    study.save_as(server.directory / f"s{secrets.token_hex(4)}.elicit")
    return ew.Study(study.path)


@pytest.fixture
def start_interview(served_study, server, page):
    code = f"import elicit_widgets as ew\new.Interview(ew.Study('{served_study.path.name}'), 'E1')"

    def run_interview_notebook():
        server.run_notebook(page, code)
        page.get_by_role("heading", name="How deep?").wait_for()

    return run_interview_notebook


@pytest.fixture
def open_phone(browser):
    opened_phones = []
    yield (
        lambda link, **options: (
            opened_phones.append(Phone(browser, link, **options)) or opened_phones[-1]
        )
    )
    for phone in opened_phones:
        phone.context.close()
        assert phone.errors == []

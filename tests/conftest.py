"""Fixtures and settings for all tests."""

import gc
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import elicit_widgets as ew
lazy from scripts.populations import load_real_samples

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_configure():
    """Limit NumPy to one thread, since the xdist workers share the cores."""
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    gc.set_threshold(20_000)  # Garbage collection is slow with this many modules loaded.


@pytest.fixture(autouse=True, scope="session")
def _isolate_jupyter_data_directory(tmp_path_factory):
    """Point JUPYTER_DATA_DIR, where rooms store their credentials, at a temporary directory."""
    os.environ["JUPYTER_DATA_DIR"] = str(tmp_path_factory.mktemp("jupyter"))


@pytest.fixture(scope="session")
def shared_directory():
    """Return the ELICIT_SHARED directory of reference data, or skip the test if it is unset."""
    if "ELICIT_SHARED" not in os.environ:
        pytest.skip(
            "set ELICIT_SHARED to the directory that holds studies/, judgements/ and reference/"
        )
    return Path(os.environ["ELICIT_SHARED"])


@pytest.fixture(scope="session")
def real_studies(shared_directory):
    """Return the published Excalibur studies by name. They are shared, so do not modify them."""
    return {
        path.stem: ew.read(path)
        for path in sorted(shared_directory.glob("studies/excalibur/*.dtt"))
    }


@pytest.fixture(scope="session")
def population_samples(shared_directory):

    return load_real_samples(shared_directory)


@pytest.fixture
def study(tmp_path):
    """Return a study file with two seed questions, one target question and no answers."""
    study = ew.Study(tmp_path / "wells.elicit")
    study.add_question("depth", "How deep?", unit="m", scale="log", bounds=(0, None), truth=12.537)
    study.add_question("share", "What share?", unit="%", bounds=(0, 100), truth=61.793)
    study.add_question("flow", "What flow?", unit="l/s")
    return study


@pytest.fixture(scope="session")
def debris_data():
    """Return the stated percentiles and the truths of the space debris example as arrays."""
    study = ew.space_debris()
    truths = np.array([question.truth for question in study.questions.values()])
    return study.percentiles().to_numpy(), truths


@pytest.fixture(autouse=True)
def _isolate_working_directory(tmp_path, monkeypatch):
    """Run each test in `tmp_path`, since the trainer saves progress in the working directory."""
    monkeypatch.chdir(tmp_path)

"""Creates study files for the JupyterLab extension, and starts JupyterLab on a study."""

import json
import os
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from urllib.parse import quote

lazy from jupyterlab.labapp import LabApp

from elicit_widgets.errors import InputError, translate_write_errors
from elicit_widgets.examples import (
    EVERYDAY_EXAMPLE,
    SPACE_DEBRIS_EXAMPLE,
    FeedbackExample,
    calibration_class,
    create_five_question_study,
    simulated_workshop,
)
from elicit_widgets.formats.reading import load_study
from elicit_widgets.formats.writing import write_files_atomically
from elicit_widgets.study.study import Study
from elicit_widgets.study.values import has_study_file_suffix

FEEDBACK_EXAMPLES = EVERYDAY_EXAMPLE, SPACE_DEBRIS_EXAMPLE


def _generate_numbered_paths(directory: Path, stem: str) -> Iterator[Path]:
    yield directory / f"{stem}.elicit"
    for number in count(2):
        yield directory / f"{stem}-{number}.elicit"


def _was_created_from_digest(path: Path, digest: str) -> bool:
    """Return whether `path` is a study file that was created from contents with `digest`."""
    try:
        return bool(path.stat().st_size) and Study(path).state.source == digest
    except InputError:
        return False


def get_or_create_study_file(study: Study, directory: Path, stem: str) -> Path:
    """Save `study` in `directory`, unless a file was created from it, and return the path."""
    digest = study.state.source or study.compute_question_and_answer_digest()
    paths = _generate_numbered_paths(directory, stem)
    path = next(
        path for path in paths if not path.exists() or _was_created_from_digest(path, digest)
    )
    if not path.exists():
        study.record_source_files_digest(digest)
        study.save_as(path)
    return path


def find_feedback_example(study: Study) -> FeedbackExample | None:
    """Return the example from which `study` was created, unless its questions or answers differ."""
    if not study.state.source:
        return None
    for example in FEEDBACK_EXAMPLES:
        if study.state.source == example.create_study().compute_question_and_answer_digest():
            is_unchanged = study.state.source == study.compute_question_and_answer_digest()
            return example if is_unchanged else None
    return None


def prepare_study_file(source: Path | None) -> tuple[Path, list[str]]:
    """Return the .elicit file to open for `source`, and the reader's notes.

    A missing .elicit file is created, and other formats are converted into the working directory.
    With no `source`, the everyday example is used.
    """
    if source and has_study_file_suffix(source):
        if not source.exists():
            Study(source)
        return source.absolute(), []
    if source is None:
        return Path.cwd() / create_example(), []
    study = load_study(source)
    return get_or_create_study_file(study, Path.cwd(), source.stem), study.notes


def create_example(example: FeedbackExample = EVERYDAY_EXAMPLE) -> str:
    """Create or reuse the file of `example` in the working directory, and return its name."""
    return get_or_create_study_file(example.create_study(), Path.cwd(), example.file_stem).name


def get_or_create_workshop_file() -> str:
    """Create or reuse the simulated workshop in the working directory, and return its file name."""
    return get_or_create_study_file(simulated_workshop(), Path.cwd(), "simulated-workshop").name


def _save_to_new_file(study: Study, stem: str) -> str:
    """Save `study` under an unused name that starts with `stem`, and return that file name."""
    path = next(path for path in _generate_numbered_paths(Path.cwd(), stem) if not path.exists())
    study.save_as(path)
    return path.name


def create_five_question_file() -> str:
    """Create a five-question study in the working directory, and return its file name."""
    return _save_to_new_file(create_five_question_study(), "five-questions")


def create_empty_study_file() -> str:
    """Create an empty study in the working directory, and return its file name."""
    return _save_to_new_file(Study(), "untitled")


def create_class() -> str:
    """Create an empty calibration class in the working directory, and return its file name."""
    return _save_to_new_file(calibration_class(0), "class")


def create_tutorials() -> dict[str, str]:
    """Copy the tutorial notebooks under the working directory, and return their paths by title.

    Existing copies are not overwritten, so that the user's edits are kept.
    """
    package_directory, directory = Path(__file__).parent, Path("elicit-tutorials")
    if directory.name == Path.cwd().name:
        directory = Path()
    with translate_write_errors(directory):
        directory.mkdir(exist_ok=True)
    paths = {}
    # A wheel carries the notebooks inside the package, and a checkout beside it.
    notebooks = [*package_directory.glob("tutorials/*.ipynb")] or package_directory.parent.glob(
        "examples/*.ipynb"
    )
    for notebook in sorted(notebooks, key=lambda path: int(path.name.split("-")[0])):
        if not (directory / notebook.name).exists():
            write_files_atomically(
                {directory / notebook.name: notebook.read_bytes()}, Study(), overwrite=False
            )
        heading = json.loads(notebook.read_bytes())["cells"][0]["source"][0]
        paths[heading.strip("# \n")] = (directory / notebook.name).as_posix()
    return paths


def launch_jupyterlab(path: Path, options: list[str]) -> None:
    """Start JupyterLab on the study at `path`, passing it the command-line `options`."""

    path, working_directory = path.parent.resolve() / path.name, Path.cwd().resolve()
    root = working_directory if path.is_relative_to(working_directory) else path.parent
    url = f"/lab/tree/{quote(path.relative_to(root).as_posix())}"
    defaults = {"--ServerApp.root_dir": root, "--LabApp.default_url": url}
    if hasattr(os, "geteuid") and os.geteuid() == 0 and "--allow-root" not in options:
        options = [*options, "--allow-root"]  # in a container, root is often the only user
    LabApp.launch_instance([f"{name}={value}" for name, value in defaults.items()] + options)

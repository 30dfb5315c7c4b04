"""Study operations on sections, images and consent."""

from os import PathLike
from pathlib import Path

from elicit_widgets.errors import InputError
from elicit_widgets.study import events
from elicit_widgets.study.content_limits import (
    detect_media_type,
    sanitize_image_name,
    validate_content_size,
    validate_image_size,
)
from elicit_widgets.study.operations.protocol import StudyLike
from elicit_widgets.study.operations.questions import edit_question
from elicit_widgets.study.values import parse_id, parse_text


def set_section(study: StudyLike, name: str, background: str = "") -> None:
    """Add a section, or change its background. A question joins a section with `section=`.

    Args:
        name: The section's heading.
        background: Markdown that is displayed with each of the section's questions.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> study.set_section("Aquifer", "See the 2020 survey.")
        >>> study.sections
        {'Aquifer': 'See the 2020 survey.'}
    """
    name, background = parse_id(name, "a section"), parse_text(background, "The background")
    with study.journal.transaction() as state:
        study.journal.append_event(events.SectionSavedOrRemoved(name, background))
        validate_content_size(state, [background])


def rename_section(study: StudyLike, old: str, new: str) -> None:
    """Rename a section, keeping its questions and its background.

    Args:
        old: The section's current name.
        new: A name that no other section has.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> study.set_section("Aquifer")
        >>> study.rename_section("Aquifer", "Groundwater")
        >>> list(study.sections)
        ['Groundwater']
    """
    new = parse_id(new, "a section")
    with study.journal.transaction() as state:
        if new != old:
            if new in state.sections:
                raise InputError(f"There is already a section {new!r}.")
            set_section(study, new, _pop_section_and_move_questions(study, old, new))


def remove_section(study: StudyLike, name: str) -> None:
    """Remove a section and its background. Its questions remain, with no section.

    Args:
        name: The section's name.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> study.set_section("Aquifer")
        >>> study.remove_section("Aquifer")
        >>> study.sections
        {}
    """
    with study.journal.transaction():
        _pop_section_and_move_questions(study, name, "")


def _pop_section_and_move_questions(study: StudyLike, name: str, destination: str) -> str:
    """Delete the section `name`, move its questions to `destination`, and return its background."""
    if name not in study.journal.state.sections:
        raise InputError(f"The study has no section {name!r}.")
    background = study.journal.state.sections[name]
    for question in list(study.journal.state.questions.values()):
        if question.section == name:
            edit_question(study, question.id, section=destination)
    study.journal.append_event(events.SectionSavedOrRemoved(name, None))
    return background


def add_image(study: StudyLike, image: str | PathLike[str] | bytes, name: str | None = None) -> str:
    """Store an image in the study, replacing any image with the same name.

    Args:
        image: The path or the bytes of a PNG, JPEG, GIF or WebP file of up to 1 MB.
        name: The name that Markdown refers to, by default the file name.

    Returns:
        Markdown that displays the image, for use in any background.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> study.add_image(b"GIF89a...", "map.gif")
        '![map](map.gif)'
    """
    if not isinstance(image, bytes):
        path = Path(image).expanduser()
        name = name or path.name
        try:
            validate_image_size(path.stat().st_size, path.name)
            image = path.read_bytes()
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    name = sanitize_image_name(parse_id(name, "an image"))
    validate_image_size(len(image), name)
    if detect_media_type(image) is None:
        raise InputError(f"{name} is not a PNG, JPEG, GIF or WebP image.")
    with study.journal.transaction() as state:
        if state.images.get(name) != image:
            study.journal.append_event(events.ImageSavedOrRemoved(name, image))
            validate_content_size(state)
    return f"![{Path(name).stem}]({name})"


def remove_image(study: StudyLike, name: str) -> None:
    """Remove an image, so that it no longer counts toward the size limit. The history keeps it.

    Args:
        name: A key of `images`.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> _ = study.add_image(b"GIF89a...", "map.gif")
        >>> study.remove_image("map.gif")
        >>> study.images
        {}
    """
    with study.journal.transaction() as state:
        if name not in state.images:
            raise InputError(f"The study has no image {name!r}.")
        study.journal.append_event(events.ImageSavedOrRemoved(name, None))


def record_consent(study: StudyLike, expert_id: str, text: str) -> None:
    """Record that `expert_id` has agreed to the consent `text`."""
    with study.journal.transaction() as state:
        if state.consents.get(expert_id) != text:
            study.journal.append_event(events.ConsentRecorded(expert_id, text))

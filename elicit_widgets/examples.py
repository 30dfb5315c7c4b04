"""Factory functions for the example studies."""

from collections.abc import Callable
from typing import NamedTuple

lazy import numpy as np

from elicit_widgets.errors import InputError
from elicit_widgets.formatting import round_significant
from elicit_widgets.study.argument_checks import with_argument_validation
from elicit_widgets.study.state.state import TRIAL_PURPOSE
from elicit_widgets.study.study import Study
lazy from elicit_widgets.analysis.interval_surveys import simulate_intervals
lazy from elicit_widgets.training.classroom.question_sets import (
    add_question_set,
    create_calibration_class_study,
)
lazy from elicit_widgets.training.question_bank import (
    list_unused_questions,
    read_question_bank,
    shuffle_bank,
)

DEFAULT_EXPERT_ID = "You"

# Table 3.1 of Prava's thesis: expert 2 of the Space Debris study in the TU Delft expert judgment
# database (Cooke and Goossens 2008). The 5th, 50th and 95th percentiles, then the truth.
_SPACE_DEBRIS = (
    (0.0, 1.1, 3.0, 5.7), (1.8, 2.3, 3.8, 3.2), (2.3, 3.1, 4.2, 5.0), (2.9, 3.8, 4.6, 4.6),
    (3.3, 4.2, 4.9, 6.7), (3.8, 4.6, 5.1, 5.4), (4.2, 4.8, 5.4, 3.3), (4.5, 5.1, 5.5, 5.7),
    (4.7, 5.3, 5.7, 5.9), (4.9, 5.4, 5.8, 6.2), (5.0, 5.6, 6.0, 5.2), (5.2, 5.7, 6.1, 2.5),
    (5.3, 5.7, 6.1, 6.3), (5.4, 5.8, 6.2, 3.0), (5.5, 5.9, 6.2, 6.4), (5.6, 5.9, 6.2, 6.4),
    (5.7, 5.9, 6.2, 6.3), (5.7, 6.0, 6.2, 5.2), (5.4, 6.0, 6.1, 4.5), (4.5, 5.9, 6.1, 4.5),
    (3.6, 5.8, 6.0, 6.4), (3.7, 5.8, 5.9, 5.3), (4.9, 5.8, 5.9, 4.4), (5.7, 5.9, 6.0, 3.5),
    (5.9, 6.0, 6.1, 6.3), (5.9, 6.1, 6.2, 6.4),
)  # fmt: skip

# The title, text, unit and real true value, then a simulated expert's 5th, 50th and 95th
# percentiles. The first interval just misses, so that a short drag changes the feedback.
_EVERYDAY_QUESTIONS = (
    ("Eiffel Tower", "How tall is the Eiffel Tower, to its tip?", "m", 330, (230, 275, 310)),
    ("Piano keys", "How many keys does a standard piano have?", "keys", 88, (70, 84, 100)),
    ("Human bones", "How many bones does an adult have?", "bones", 206, (220, 260, 320)),
    ("Everest", "How high is Mount Everest?", "m", 8849, (8000, 8700, 9300)),
    ("Year on Mars", "How many Earth days is a year on Mars?", "days", 687, (420, 510, 620)),
    ("Titanic", "How long was the Titanic?", "m", 269, (280, 330, 400)),
    ("Marathon", "How long is a marathon?", "km", 42.195, (39, 42, 44)),
    ("Speed of sound", "How fast is sound in air at 20 °C?", "m/s", 343, (270, 310, 360)),
    ("Mona Lisa", "How tall is the Mona Lisa, without its frame?", "cm", 77, (85, 105, 130)),
    ("Burj Khalifa", "How tall is the Burj Khalifa?", "m", 828, (580, 680, 790)),
    ("Equator", "How long is the equator?", "km", 40075, (35000, 42000, 48000)),
    ("Gold", "At what temperature does gold melt?", "°C", 1064, (1100, 1300, 1550)),
    ("Sonnets", "How many sonnets are in Shakespeare's 1609 collection?", "sonnets", 154,
     (80, 110, 140)),
    ("Sunlight", "How long does sunlight take to reach the Earth?", "s", 499, (420, 480, 560)),
    ("Kilimanjaro", "How high is Kilimanjaro?", "m", 5895, (4400, 5000, 5700)),
    ("Moon", "What is the Moon's diameter?", "km", 3475, (3100, 3800, 4600)),
    ("Golden Gate", "How long is the Golden Gate Bridge's main span?", "m", 1280,
     (1400, 1750, 2200)),
    ("Basketball hoop", "How high is a basketball hoop?", "cm", 305, (280, 310, 330)),
    ("Lake Baikal", "How deep is Lake Baikal at its deepest?", "m", 1642, (800, 1100, 1450)),
    ("Statue of Liberty", "How tall is the Statue of Liberty, with its pedestal?", "m", 93,
     (60, 75, 90)),
)  # fmt: skip


@with_argument_validation
def space_debris() -> Study:
    """Create a study of one real expert's 26 seed answers, with the truths revealed.

    The values are natural logarithms. They are those of expert 2 in the Space Debris study of
    the TU Delft expert judgment database.

    Returns:
        A new in-memory study.

    References:
        Cooke and Goossens (2008), as reproduced in Table 3.1 of Prava's thesis.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.space_debris()
        >>> study.experts, len(study.questions)
        (['Expert 2'], 26)
    """
    study = Study()
    study.configure(title="Space debris")
    for number, (*percentiles, truth) in enumerate(_SPACE_DEBRIS, 1):
        text = f"Space debris, seed variable {number} (natural logarithm)"
        study.add_question(f"Q{number}", text, truth=truth, sign="any")
        study.answer("Expert 2", f"Q{number}", percentiles)
    study.reveal("Expert 2")
    return study


def create_everyday_study() -> Study:
    """Create a study of 20 real facts and one simulated expert's answers, with truths revealed."""
    study, expert_id = Study(), "Simulated expert"
    study.configure(title="Everyday facts")
    for number, (title, text, unit, truth, percentiles) in enumerate(_EVERYDAY_QUESTIONS, 1):
        study.add_question(
            f"Q{number}", text, title=title, unit=unit, truth=truth, bounds=(0, None)
        )
        study.answer(expert_id, f"Q{number}", percentiles)
    study.reveal(expert_id)
    return study


class FeedbackExample(NamedTuple):
    """An example study whose file opens on its only expert's feedback.

    Attributes:
        link_label: The label of the link that opens it from another example.
        attribution: A sentence that says whose answers it holds.
    """

    create_study: Callable[[], Study]
    file_stem: str
    link_label: str
    attribution: str


EVERYDAY_EXAMPLE = FeedbackExample(
    create_everyday_study,
    "example",
    "See the everyday example",
    "The facts are real, and the answers are a simulated expert's.",
)
SPACE_DEBRIS_EXAMPLE = FeedbackExample(
    space_debris,
    "space-debris",
    "See a real expert",
    "These are a real space-debris expert's answers, as logarithms, from Prava's thesis.",
)


def create_five_question_study() -> Study:
    """Create a study of five random training questions, which reveals the truth after each."""

    study = Study()
    for training_question in list_unused_questions(
        shuffle_bank(read_question_bank(None), seed=None), study.state, "ranges"
    )[:5]:
        study.add_question(**training_question.question.field_values)
    study.configure(title="Five questions", feedback="after-each")
    study.record_purpose(TRIAL_PURPOSE)
    study.add_expert(DEFAULT_EXPERT_ID)
    return study


@with_argument_validation
def calibration_class(
    sets: int = 2, *, questions: str = "ranges", seed: int | None = None
) -> Study:
    """Create a calibration class, whose dashboard has a Class tab and whose members earn points.

    Args:
        sets: The number of ten-question sets to draw from the trainer's question bank.
        questions: The kind of questions: "ranges", "statements" or "both".
        seed: The random seed that determines which questions are drawn.

    Returns:
        A new in-memory study.

    Examples:
        >>> import elicit_widgets as ew
        >>> len(ew.calibration_class(sets=1, seed=0).questions)
        10
    """

    if not isinstance(sets, int) or sets < 0:
        raise InputError(f"sets must be a whole number from 0, not {sets!r}.")
    study = create_calibration_class_study()
    for _ in range(sets):
        add_question_set(study, questions, seed=seed)
    return study


@with_argument_validation
def simulated_workshop(
    experts: int = 8, seeds: int = 15, targets: int = 20, *, seed: int = 0
) -> Study:
    """Simulate a panel's answers about an imaginary aquifer.

    The first expert is well calibrated, and each later one is more over-confident. The study
    has one interval question in addition to the seeds and targets.

    Args:
        experts: The number of experts.
        seeds: The number of seed questions.
        targets: The number of target questions.
        seed: The seed of NumPy's random generator.

    Returns:
        A new in-memory study.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.simulated_workshop(experts=2, seeds=3, targets=1)
        >>> study.experts, list(study.questions)
        (['Simulated 1', 'Simulated 2'], ['S1', 'S2', 'S3', 'T1', 'dry'])
    """

    rng, study = np.random.default_rng(seed), Study()
    study.configure(title="Simulated aquifer workshop")
    expert_ids = [f"Simulated {number + 1}" for number in range(experts)]
    log_error_sds = rng.uniform(0.15, 0.4, experts)
    half_widths = 1.645 * log_error_sds / np.geomspace(1, 4, experts)
    templates = [
        ("Depth to water", "m", 20, "linear"),
        ("Yield", "l/s", 5, "log"),
        ("Nitrate", "mg/l", 30, "linear"),
    ]
    for number in range(seeds + targets):
        subject, unit, typical_value, scale = templates[number % len(templates)]
        true_value, is_seed = typical_value * rng.lognormal(0, 0.6), number < seeds
        question = study.add_question(
            f"S{number + 1}" if is_seed else f"T{number + 1 - seeds}",
            f"{subject} at imaginary well {number + 1}{'' if is_seed else ', ten years from now'}",
            unit=unit,
            scale=scale,
            bounds=(0, None),
            truth=round_significant(true_value, 3) if is_seed else None,
        )
        medians = true_value * rng.lognormal(0, log_error_sds)
        for expert_id, median, half_width in zip(expert_ids, medians, half_widths, strict=True):
            values = median * np.exp(half_width * np.array([-1, 0, 1]))
            study.answer(expert_id, question.id, [round_significant(value, 3) for value in values])
    study.add_question(
        "dry", "Share of the imaginary wells that run dry", unit="%", cuts=[5, 15, 30]
    )
    panel = simulate_intervals(experts, beliefs=[3, 8, 5, 2], seed=seed)
    for expert_id, answer in zip(expert_ids, panel.answers, strict=True):
        study.answer(
            expert_id,
            "dry",
            {interval: round(probability, 2) for interval, probability in answer.items()},
        )
    return study

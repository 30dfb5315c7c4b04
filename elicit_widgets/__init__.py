"""Expert elicitation in JupyterLab.

Each public name is imported on first use, so a script does not load the widget libraries.
"""

lazy from elicit_widgets.analysis.correction.corrected_panel import correct, corrected
lazy from elicit_widgets.analysis.correction.correction import Correction, fit_correction
lazy from elicit_widgets.analysis.correction.hold_out import hold_out
lazy from elicit_widgets.analysis.fitting.fit import Fit
lazy from elicit_widgets.analysis.fitting.fitter import fit_distribution
lazy from elicit_widgets.analysis.fitting.study_fits import distribution, fit_distributions
lazy from elicit_widgets.analysis.interval_surveys import bias_anova, simulate_intervals
lazy from elicit_widgets.analysis.intervals import IntervalFit, fit_intervals
lazy from elicit_widgets.analysis.pooling import Pool, pool
lazy from elicit_widgets.analysis.probabilities import score_events
lazy from elicit_widgets.analysis.resampling import cross_validate, robustness
lazy from elicit_widgets.analysis.scoring import correlation, score
lazy from elicit_widgets.errors import CorrectionNote, FileNote, InputError, StorageError
lazy from elicit_widgets.examples import calibration_class, simulated_workshop, space_debris
lazy from elicit_widgets.formats.merge.merge import merge
lazy from elicit_widgets.formats.reading import read
lazy from elicit_widgets.report.documents import write_feedback, write_report
lazy from elicit_widgets.report.questionnaire import pack
lazy from elicit_widgets.report.results_export import write_results, write_samples
lazy from elicit_widgets.report.study_export import write
lazy from elicit_widgets.room.room import Room
lazy from elicit_widgets.stats.binormal import BiNormal
lazy from elicit_widgets.study.question import Question
lazy from elicit_widgets.study.storage.recovery import Recovery, recover
lazy from elicit_widgets.study.study import Study
lazy from elicit_widgets.widgets.dashboard import Dashboard
lazy from elicit_widgets.widgets.interval_input import IntervalInput
lazy from elicit_widgets.widgets.interview import Interview
lazy from elicit_widgets.widgets.percentile_input import PercentileInput
lazy from elicit_widgets.widgets.trainer import Trainer

__version__ = "0.1.0"

__all__ = [
    "BiNormal",
    "Correction",
    "CorrectionNote",
    "Dashboard",
    "FileNote",
    "Fit",
    "InputError",
    "IntervalFit",
    "IntervalInput",
    "Interview",
    "PercentileInput",
    "Pool",
    "Question",
    "Recovery",
    "Room",
    "StorageError",
    "Study",
    "Trainer",
    "bias_anova",
    "calibration_class",
    "correct",
    "corrected",
    "correlation",
    "cross_validate",
    "distribution",
    "fit_correction",
    "fit_distribution",
    "fit_distributions",
    "fit_intervals",
    "hold_out",
    "merge",
    "pack",
    "pool",
    "read",
    "recover",
    "robustness",
    "score",
    "score_events",
    "simulate_intervals",
    "simulated_workshop",
    "space_debris",
    "write",
    "write_feedback",
    "write_report",
    "write_results",
    "write_samples",
]

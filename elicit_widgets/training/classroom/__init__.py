"""The calibration class: its question sets, results, plots and member sessions."""

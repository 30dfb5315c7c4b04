"""The calibration trainer, the calibration class and their question bank."""

"""Learners on a history, with no broker: `replay` and `compare`, for the command line and for data frames."""

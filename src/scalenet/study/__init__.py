"""Preregistered comparisons: study files, statistics and verdicts."""

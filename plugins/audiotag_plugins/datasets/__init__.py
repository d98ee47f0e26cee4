"""Datasets: tracks, targets and splits."""

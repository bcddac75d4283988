"""Counts, scores and reports over gold and predicted labels."""

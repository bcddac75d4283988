"""Deciding which weights a model has, and where each lies."""

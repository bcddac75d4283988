"""Detecting a file's format, separator and columns from its first lines."""

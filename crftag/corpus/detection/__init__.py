"""Settling how to read a file from its first lines."""

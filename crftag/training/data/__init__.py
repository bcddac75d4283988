"""A corpus as arrays, in memory or on disk."""

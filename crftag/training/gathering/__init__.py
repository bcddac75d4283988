"""Reading a corpus into arrays, in memory or on disk."""

"""Templates, field operations, extraction and the hashed feature index."""

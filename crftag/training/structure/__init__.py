"""Which weights a model has, and where each is stored."""

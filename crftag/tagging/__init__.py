"""Best paths and probabilities for streams of sentences."""

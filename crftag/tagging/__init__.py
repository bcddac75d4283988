"""Best paths, probabilities, constraints and explanations."""

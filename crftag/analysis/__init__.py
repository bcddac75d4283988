"""A model's explanations, weights, scores and suspected label errors."""

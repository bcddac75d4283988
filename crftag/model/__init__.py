"""A model's parameters, and the file that holds them."""

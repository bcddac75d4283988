"""Label schemes, and how the labels of a corpus become those of the lattice and back."""

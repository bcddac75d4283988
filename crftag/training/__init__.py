"""From a corpus to a model: gathering features, planning the weights and optimising them."""

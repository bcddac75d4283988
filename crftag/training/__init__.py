"""From a corpus to a model: extracting features, choosing weights and optimising them.

Start at `fit.fit`.
"""

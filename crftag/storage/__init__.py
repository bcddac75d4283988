"""The model file, and the model formats of other tools."""

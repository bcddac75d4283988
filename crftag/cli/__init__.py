"""The commands: the only layer that prints, draws progress bars or sets an exit status."""

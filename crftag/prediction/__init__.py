"""From files to tagged text."""

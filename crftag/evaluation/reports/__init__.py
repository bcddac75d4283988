"""Scores as text, Markdown, conlleval's layout and a web page. Each returns a string."""

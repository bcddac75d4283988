"""The shipped feature templates, installed as crftag.templates."""

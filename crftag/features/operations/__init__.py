"""What a template's fields compute, including lexicons and word vectors."""

"""Reading, checking, converting and writing corpora, as streams of sentences."""

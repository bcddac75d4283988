"""A sequence tagger built on linear-chain conditional random fields."""

"""Pretrained models from the Hugging Face hub or a folder. Their libraries are extras."""

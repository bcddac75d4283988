"""The template languages: YAML, CRF++ and Wapiti."""

"""The public Python surface, which the `crftag` package re-exports."""

"""The public Python API, which the `crftag` package re-exports."""

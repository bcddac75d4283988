"""What goes wrong with a cluster, as opposed to the data."""

from __future__ import annotations

from crftag.errors import CrftagError


class ClusterError(CrftagError):
    """A cluster cannot be reached or used."""

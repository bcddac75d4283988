"""Tests of the extras against a real small encoder, which they download: `make test-extras`."""

import pytest


@pytest.fixture(scope="session", autouse=True)
def empty_cache(tmp_path_factory):
    """Conversion is under test, so none is taken from the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CRFTAG_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def small_encoder():
    return "sentence-transformers/all-MiniLM-L6-v2"

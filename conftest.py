"""What the tests and the examples in docstrings share."""

import os
from pathlib import Path

import pytest

# All workers and the commands that they start share JAX's compiled programs, apart from the user's cache.
os.environ["JAX_COMPILATION_CACHE_DIR"] = str(Path(__file__).parent / ".jax_cache")
os.environ["JAX_COMPILATION_CACHE_MAX_SIZE"] = str(2**29)  # with a bound, JAX locks the folder as it writes
os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.2"


@pytest.fixture(autouse=True)
def _empty_folder_for_examples(request):
    """An example may write files."""
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))

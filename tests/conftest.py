import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real corpora and reference scripts, which is not part of the project."""
    if not (folder := os.environ.get("PARALING_SHARED")):
        pytest.skip("PARALING_SHARED does not name the folder of real corpora")
    return Path(folder).resolve()

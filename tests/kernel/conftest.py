import os
from collections.abc import Iterator
from pathlib import Path

import pytest
from guest import Guest, booted

from helpers.harness import BUILD


@pytest.fixture(scope="session")
def guest(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Guest]:
    """All tests share one guest, so each undoes what it changes there."""
    with booted(tmp_path_factory.mktemp("guest"), Path(os.environ.get("JOBMETER", BUILD / "jobmeter"))) as instance:
        yield instance

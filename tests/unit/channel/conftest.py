from functools import partial

import pytest
from packages import make_package


@pytest.fixture
def channel(tmp_path):
    return tmp_path / "ourchannel"


@pytest.fixture
def make(tmp_path):
    return partial(make_package, tmp_path / "built")

import pytest
from mirrors import Exporter


@pytest.fixture
def exporter(tmp_path, monkeypatch):
    monkeypatch.setenv("CHANNELSMITH_CACHE", str(tmp_path / "cache"))
    return Exporter(tmp_path, monkeypatch)


@pytest.fixture
def site(tmp_path):
    return tmp_path / "cluster" / "mirror"

import pytest
from packages import make_package

from channelsmith.channel.publish import publish


@pytest.fixture
def stocked(tmp_path):
    """A channel in which `app` needs `lib`: of the other archive format, and noarch."""
    built = tmp_path / "built"
    packages = [
        make_package(built, "app", "1.0", depends=["lib"]),
        make_package(built, "app", "2.0+cu130", depends=["lib"]),
        make_package(built, "lib", subdir="noarch", noarch="generic", suffix=".tar.bz2"),
    ]
    publish(packages, tmp_path / "ourchannel")
    return tmp_path / "ourchannel"

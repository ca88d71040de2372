from functools import cache

import pytest
from installers import DEMO, Site, demo_packages, project_with

OPTIONS = {"constructor": [], "self-extracting": ["--self-extracting"]}


@pytest.fixture(scope="session")
def demo_project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    return project_with(folder, demo_packages(folder), DEMO)


@pytest.fixture(scope="session")
def demo_installer(channelsmith, demo_project):
    @cache
    def made(kind):
        file = demo_project / f"{kind}.sh"
        said = channelsmith("-C", demo_project, "installer", "demo", "--output", file, *OPTIONS[kind]).stdout
        assert f", {kind})" in said
        return file

    return made


@pytest.fixture(params=["self-extracting", pytest.param("constructor", marks=pytest.mark.full)])
def either(request, demo_installer):
    return demo_installer(request.param)


@pytest.fixture
def installer(demo_installer):
    """For what is the same in both kinds."""
    return demo_installer("self-extracting")


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path / "site")
    # A login node, even where this machine has a driver.
    site.program("nvidia-smi", "exit 9")
    return site


@pytest.fixture
def cut_off_site(site):
    site.cut_off = True
    return site

import pytest
from extension_sources import local_registries, make_source
from projects import stock_project

from channelsmith.authoring.add import add_recipe
from channelsmith.conda.platforms import platform_named
from channelsmith.plan.render import render_recipe
from channelsmith.project import load_project


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name, value in local_registries(tmp_path).items():
        monkeypatch.setenv(name, value)
    return stock_project(tmp_path / "project")


@pytest.fixture
def add(project, tmp_path):
    def run(files=None, **options):
        return add_recipe(load_project(project), str(make_source(tmp_path / "source", files)), **options)

    return run


@pytest.fixture
def rendered(project):
    def render(stack="cpu", name="ops"):
        return render_recipe(load_project(project), name, stack, platform_named("linux-64"))

    return render

"""A recipe whose requirements no channel meets holds back only what needs it."""

import pytest
from gate_projects import Site
from projects import edit

from channelsmith.pipeline.build import build_project
from channelsmith.util.errors import ChannelsmithError

CAUSE = r"needs packages that its channels .* do not serve:\s+absent 1\.\*"


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path / "project")
    edit(site.folder / "recipes/base/meta.yaml", "run: []", "host: [absent 1.*]")
    return site


def test_run_releases_the_others_and_names_the_package(site):
    failures = {each.recipe: each.error for each in site.run().failures}
    assert site.released() == {"other": 0} and set(failures) == {"base", "hello"}
    with pytest.raises(ChannelsmithError, match=CAUSE):
        raise failures["base"]


@pytest.mark.parametrize("recipes", [[], ["hello", "other"]])
def test_build_makes_the_others_and_then_fails_with_the_cause(site, recipes):
    with site.stand_ins(), pytest.raises(ChannelsmithError, match=f"(?s){CAUSE}.*Not built: .*hello"):
        build_project(site.folder, recipes)
    assert site.built == ["other"]


def test_build_makes_nothing_that_only_a_blocked_recipe_needs(tmp_path):
    site = Site(tmp_path / "project")
    edit(site.folder / "recipes/hello/meta.yaml", "run:", "host: [absent 1.*], run:")
    with site.stand_ins(), pytest.raises(ChannelsmithError, match=CAUSE):
        build_project(site.folder, ["hello"])
    assert site.built == []

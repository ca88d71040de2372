"""Dependants, yanks and second clones: the gate's harder cases, and the command that `status` gives."""

import shlex

import pytest
from gate_projects import Site

from channelsmith.channel.amend import yank
from channelsmith.pipeline.promote import promote_packages
from channelsmith.pipeline.smoke import record_bundle_result
from channelsmith.util.errors import ChannelsmithError

CHAIN = {"core": [], "base": ["core"], "hello": ["base"], "other": ["core"]}


def command(status):
    return " ".join(shlex.split(status.next)[3:]).replace(" --stack only --platform linux-64", "")


def record(site, names, device="gpu"):
    record_bundle_result(site.folder, site.bundle_result(names, device))


def failing(name):
    return lambda file, _: not file.startswith(name)


def test_a_dependant_that_needs_a_gpu_again_is_bundled_with_its_new_dependency(tmp_path):
    site = Site(tmp_path, "ran-gpu", needs={"base": [], "core": [], "other": ["core"]})
    site.has_gpu = True
    site.run()
    site.has_gpu = False
    site.edit("core", "second")
    site.run()
    record(site, "core")
    site.run()
    assert command(site.status("core")) == "smoke other core --device gpu --bundle smoke.pyz"
    record(site, "other core")
    site.run()
    assert site.released()["core"] == 1


def test_a_dependants_failure_stands_though_its_test_is_edited(tmp_path):
    site = Site(tmp_path)
    site.run()
    site.edit("base", "second")
    site.has_gpu, site.passes = True, failing("hello")
    site.run()
    site.has_gpu, site.passes = False, failing("nothing")
    site.edit_test("hello", "second")
    site.run()
    assert site.released()["base"] == 0 and "machine with a GPU" in site.status("base").reason


def test_a_dependency_that_breaks_one_package_does_not_hold_back_another_dependency(tmp_path):
    site = Site(tmp_path, needs=CHAIN)
    site.run()
    site.edit("core", "second")
    site.edit("base", "second")
    site.passes = failing("other")
    site.run()
    assert site.released() == {"core": 0, "base": 1, "hello": 0, "other": 0}


def test_a_run_on_a_gpu_repeats_a_failure_on_the_cpu(tmp_path):
    site = Site(tmp_path)
    site.passes = failing("other")
    site.run("other")
    site.has_gpu, site.passes = True, failing("nothing")
    site.run("other")
    assert site.released() == {"other": 0}


def test_a_yanked_dependency_is_named_and_a_bundle_does_not_make_up_for_it(tmp_path):
    site = Site(tmp_path)
    site.run()
    yank(site.channel, ["base"])
    site.edit("hello", "second")
    site.run()
    record(site, "hello", "cpu")
    site.run()
    status = site.status("hello")
    assert site.released()["hello"] == 0 and status.state == "staged"
    assert "which is yanked" in status.reason and command(status).startswith("yank --undo linux-64/base-")


def test_a_clones_unsent_pass_does_not_undo_a_later_failure(tmp_path):
    owner, ci = Site(tmp_path / "owner", "ran-gpu"), Site(tmp_path / "ci", "ran-gpu")
    owner.run("other")
    # A fresh clone has nothing to bundle yet.
    assert command(ci.status("other", channel=owner.channel)).startswith("run other --to")
    ci.run("other", to=owner.channel)
    record(ci, "other")
    owner.passes = failing("other")
    record(owner, "other")
    ci.run("other", to=owner.channel)
    with pytest.raises(ChannelsmithError, match="failed its test on a GPU"):
        promote_packages(tmp_path, owner.channel, ["other"])
    record(ci, "other")
    ci.run("other", to=owner.channel)
    assert owner.released() == {"other": 0}


def test_a_build_that_a_higher_version_outranks_is_not_said_to_reach_users(tmp_path):
    site = Site(tmp_path)
    site.edit("other", "first", version="2.0")
    site.run("other")
    site.edit("other", "first", version="1.0")
    site.run("other")
    assert site.status("other").reason.startswith("Users get other-2.0-")

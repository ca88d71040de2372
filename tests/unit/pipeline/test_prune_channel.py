import json

import pytest
from packages import make_package
from projects import small_project, write

from channelsmith.channel.publish import publish
from channelsmith.pipeline.prune import prune_channel
from channelsmith.plan.ledger import Build
from channelsmith.util.errors import InputError
from channelsmith.util.files import sha256_of


def test_prune_keeps_what_the_projects_locks_name_and_its_current_builds(tmp_path):
    project, channel = small_project(tmp_path / "project"), tmp_path / "ourchannel"
    locked, built, unused, _ = packages = [make_package(tmp_path, version=version) for version in "1234"]
    publish(packages, channel)
    lock = {"format": 1, "environments": {"host": [{"file": locked.name, "sha256": sha256_of(locked)}]}}
    path = write(project / "channel/locks/old/gone-linux-64.json", json.dumps(lock))
    write(project / "channel/locks/old/debian/linux-ppc64le.json", '{"format": 1}')
    build = Build(subdir="linux-64", file=built.name, sha256=sha256_of(built), serial=0, inputs={})
    write(project / "channel/dist/builds/ledger/old/demo-linux-64.json", build.model_dump_json())

    assert len(prune_channel(tmp_path, channel, keep=1, dry_run=True).removed) == 3
    assert prune_channel(project, channel, keep=1, dry_run=False).removed == [f"linux-64/{unused.name}"]
    path.write_text('{"format": 1}')
    with pytest.raises(InputError, match="cannot tell what it needs"):
        prune_channel(project, channel, keep=1, dry_run=False)
    with pytest.raises(InputError, match="is not a folder"):
        prune_channel(tmp_path / "projcet", channel, keep=1, dry_run=False)

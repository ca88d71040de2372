"""What every destination must do, whether it is a folder, a server or a bucket."""

import pytest
import requests
from packages import make_package
from unit.channel.support import listed, prove

from channelsmith.channel.rules import FailedBuild, ProjectUpdate, Rules, StackRules
from channelsmith.package.evidence import EvidenceStore
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.files import sha256_of

FAILURE = FailedBuild(recipe="other", version="2", stack="gpu", platform="linux-64", reason="nvcc crashed")
UPDATE = ProjectUpdate(
    rules=Rules(stacks={"gpu": StackRules(evidence="ran-gpu")}), failed_builds={"linux-64/gpu/other": FAILURE}
)


def check_a_whole_run(destination, scratch):
    package, builder = make_package(scratch, version="1+cu130", build="gpu_h0123abc_0"), scratch / "builder"
    path, sha256 = f"linux-64/{package.name}", sha256_of(package)
    assert destination.catalog().packages == {} and destination.evidence(sha256) is None

    destination.update(UPDATE)
    prove(builder, package, "ran-cpu")
    destination.stage([package], builder)
    catalog = destination.catalog()
    assert (catalog.rules, catalog.failed_builds) == (UPDATE.rules, UPDATE.failed_builds)
    assert catalog.packages[path].labels == ["staging"] and destination.evidence(sha256).level == "ran-cpu"

    with pytest.raises(ChannelsmithError, match=r"nothing was promoted:\n.*needs 'ran-gpu'") as refusal:
        destination.promote([path])
    assert "channelsmith status" in refusal.value.advice
    prove(builder, package, "ran-gpu")
    destination.merge_evidence(EvidenceStore(builder).get(sha256))
    assert [(each.path, each.label, each.changed) for each in destination.promote([path])] == [
        (path, "main", True)
    ]

    copy = scratch / "copies" / package.name
    with pytest.raises(ChannelsmithError, match="not the file that was published"):
        destination.fetch(path, "main", "0" * 64, copy)
    with pytest.raises(ChannelsmithError, match=r"is missing|no such file"):
        destination.fetch("linux-64/absent-1-0.conda", "main", sha256, copy)
    assert list(copy.parent.iterdir()) == []
    destination.fetch(path, "staging", sha256, copy)
    assert copy.read_bytes() == package.read_bytes()

    with destination.served() as served:
        url = f"{served.base_url}/t/{served.token}/{served.name}"
        assert list(listed(lambda key: requests.get(f"{url}/{key}").content)) == [package.name]
        assert requests.get(f"{url}/.channelsmith/catalog.json").status_code == 404
        assert requests.get(f"{served.base_url}/t/wrong/{served.name}/{path}").status_code == 401

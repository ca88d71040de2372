"""What an archive holds, and what a site has once it is imported."""

import json
import random
import subprocess
import tarfile

import pytest
import requests
from mirrors import index_of, state_of
from packages import make_package
from projects import edit
from unit.channel.support import modes_below, umask

from channelsmith.airgap.mirror.importing import import_archive
from channelsmith.channel.amend import Correction, patch, yank
from channelsmith.channel.history import history
from channelsmith.channel.prune import prune
from channelsmith.channel.publish import publish
from channelsmith.channel.server.background import serving
from channelsmith.channel.tokens import add_token
from channelsmith.channel.verify import verify
from channelsmith.package.evidence import EvidenceStore, Proof
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.files import sha256_of

FIRST, SECOND = "app-1.0-old_h0_0.conda", "app-2.0-old_h0_0.conda"


def packages_in(exported):
    with tarfile.open(exported.parts[0]) as tar:
        return sorted(name for name in tar.getnames() if name.endswith(".conda"))


def test_the_closure_arrives_as_two_valid_channels(exporter, site):
    add_token(exporter.channel, "admin", "write")
    imported = exporter.deliver(exporter.export(), site)
    assert sorted(imported.added) == [
        "conda-forge/linux-64/lib-1.0-0.conda",
        "conda-forge/noarch/zlib-1.0-0.conda",
        f"ourchannel/linux-64/{FIRST}",
    ]
    assert index_of(site / "ourchannel") == index_of(exporter.channel)
    assert [verify(site / name).findings for name in ("ourchannel", "conda-forge")] == [[], []]
    assert EvidenceStore(site / "ourchannel").level(index_of(exporter.channel)[FIRST]["sha256"]) == "ran-cpu"
    assert not list(site.rglob("tokens.json"))


def test_conda_forges_records_are_those_of_its_index_and_follow_its_later_patches(exporter, site):
    first = exporter.export()
    exporter.deliver(first, site)
    assert index_of(site / "conda-forge")["lib-1.0-0.conda"]["depends"] == ["zlib"]
    corrected = {"depends": ["zlib <2"], "constrains": ["other <3"], "track_features": "slow"}
    exporter.add_to_forge("lib", license="LicenseRef-NVIDIA-EULA", patch=corrected)
    update = exporter.export("update", since=first.manifest_file)
    exporter.deliver(update, site)
    assert packages_in(update) == []
    assert index_of(site / "conda-forge") == {"lib-1.0-0.conda": index_of(exporter.forge)["lib-1.0-0.conda"]}


def test_an_update_holds_only_the_new_package(exporter, site):
    first = exporter.export()
    exporter.deliver(first, site)
    exporter.publish("2.0")
    for number, since in enumerate((first.manifest_file, first.parts[0], site / "manifest.json")):
        update = exporter.export(f"update{number}", since=since)
        assert packages_in(update) == [f"ourchannel/linux-64/{SECOND}"]
    assert exporter.deliver(update, site).added == [f"ourchannel/linux-64/{SECOND}"]
    assert sorted(index_of(site / "ourchannel")) == [FIRST, SECOND]


def test_importing_again_changes_nothing_that_users_see(exporter, site):
    exporter.deliver(exported := exporter.export(), site)
    before = state_of(site / "ourchannel"), state_of(site / "conda-forge")
    assert exporter.deliver(exported, site).added == []
    assert (state_of(site / "ourchannel"), state_of(site / "conda-forge")) == before


def test_yanks_patches_and_evidence_follow_and_an_old_archive_undoes_none(exporter, site):
    ours = site / "ourchannel"
    exporter.deliver(first := exporter.export(), site)
    package = exporter.publish("2.0")
    exporter.deliver(second := exporter.export("second", since=first.manifest_file), site)
    yank(exporter.channel, ["app=1.0"], reason="wrong gradients")
    patch(exporter.channel, ["app=2.0"], Correction(depends=["lib <2"]), "lib 2 breaks it")
    EvidenceStore(exporter.channel).add(sha256_of(package), package.name, Proof(level="ran-gpu"))
    for exported in (exporter.export("third", since=second.manifest_file), first, second):
        exporter.deliver(exported, site)
        assert {file: record["depends"] for file, record in index_of(ours).items()} == {SECOND: ["lib <2"]}
        assert EvidenceStore(ours).level(sha256_of(package)) == "ran-gpu"
    assert [event.reason for event in history(ours) if event.action == "yank"] == ["wrong gradients"]
    assert json.loads((site / "manifest.json").read_text())["base"]["id"] == second.manifest.export.id


def test_a_package_from_an_old_archive_arrives_yanked_if_a_later_one_said_so(exporter, site):
    first = exporter.export()
    exporter.publish("2.0")
    yank(exporter.channel, ["app=1.0"])
    exporter.deliver(exporter.export("later"), site)
    assert exporter.deliver(first, site).added == [f"ourchannel/linux-64/{FIRST}"]
    assert list(index_of(site / "ourchannel")) == [SECOND]


def test_the_sites_own_packages_and_yanks_outlive_an_update(exporter, site, tmp_path):
    exporter.deliver(first := exporter.export(), site)
    publish([make_package(tmp_path / "local", "local")], site / "ourchannel")
    yank(site / "ourchannel", ["app=1.0"])
    exporter.publish("2.0")
    exporter.deliver(exporter.export("update", since=first.manifest_file), site)
    assert sorted(index_of(site / "ourchannel")) == [SECOND, "local-1.0-0.conda"]


def test_a_staged_package_goes_only_when_asked_and_stays_staged_until_promoted(exporter, site):
    package = exporter.publish("2.0", "staging")
    assert f"ourchannel/linux-64/{SECOND}" not in packages_in(exporter.export())
    exporter.deliver(first := exporter.export("staged", staging=True), site)
    assert (list(index_of(site / "ourchannel/label/staging")), index_of(site / "ourchannel")) == (
        [SECOND],
        {},
    )
    publish([package], exporter.channel)
    exporter.publish("3.0")
    exporter.deliver(exporter.export("update", since=first.manifest_file), site)
    assert SECOND in index_of(site / "ourchannel")
    assert verify(site / "ourchannel").findings == []


def test_parts_fit_their_size_and_import_from_anywhere(exporter, tmp_path):
    exporter.publish("2.0", files={"share/noise": random.Random(0).randbytes(50_000)})
    exported = exporter.export(part_size=9001)
    first, *others = exported.parts
    assert {path.stat().st_size for path in exported.parts[:-1]} == {9001} and len(others) > 5
    joined = tmp_path / "joined.tar"
    joined.write_bytes(b"".join(path.read_bytes() for path in exported.parts))
    listing = subprocess.run(["tar", "-tf", joined], capture_output=True, text=True, check=True).stdout
    assert f"ourchannel/linux-64/{SECOND}" in listing.split()

    def check(name, *given):
        import_archive(exporter.open(*given), tmp_path / name)
        assert sha256_of(tmp_path / name / "ourchannel/linux-64" / SECOND) == sha256_of(
            tmp_path / "built" / SECOND
        )

    check("by-name", first.with_suffix(""))
    check("by-a-later-part", others[2])
    check("joined", joined)
    (tmp_path / "second-disk").mkdir()
    check("two-disks", others[0].rename(tmp_path / "second-disk" / others[0].name), first)


def test_the_reports_are_in_the_archive_and_name_no_folder(exporter, site, tmp_path):
    exporter.deliver(exported := exporter.export(), site)
    reports = site / "reports" / exported.manifest.export.id
    assert (reports / "licences.txt").read_text() == exported.licences.read_text()
    sbom = json.loads((reports / "sbom.cdx.json").read_text())
    assert sorted(component["name"] for component in sbom["components"]) == ["app", "lib", "zlib"]
    assert exported.limited == ["lib"]
    assert str(tmp_path).encode() not in exported.parts[0].read_bytes()


def test_one_token_reads_both_channels_and_writes_only_ours(exporter, site):
    exporter.deliver(exporter.export(), site)
    publish([make_package(site.parent / "built", "secret")], site / "neighbour")
    token = add_token(site / "ourchannel", "user", "write")
    key = "conda-forge/linux-64/lib-1.0-0.conda"
    with serving(site / "ourchannel") as base:
        assert requests.get(f"{base}/t/{token}/{key}").content == (site / key).read_bytes()
        assert requests.get(f"{base}/{key}").status_code == 401
        assert requests.put(f"{base}/t/{token}/{key}", data=b"x").status_code == 405
        for hidden in ("neighbour/linux-64/repodata.json", "conda-forge/.channelsmith/catalog.json"):
            assert requests.get(f"{base}/t/{token}/{hidden}").status_code == 404
        assert "add_pip_as_python_dependency" in requests.get(f"{base}/t/{token}/ourchannel/").text


def test_an_extra_channel_is_mirrored_under_its_name_and_ranks_before_conda_forge(exporter, site, tmp_path):
    exporter.deliver(exporter.export(), site)
    publish([make_package(tmp_path / "built", "lib", "0.5", depends=["zlib"])], tmp_path / "vendor")
    config = exporter.project / "channel/channel.yaml"
    edit(config, "default: true", f"extra_channels: ['{(tmp_path / 'vendor').as_uri()}']")
    exporter.deliver(exporter.export("vendor"), site)
    assert list(index_of(site / "vendor")) == ["lib-0.5-0.conda"]
    companions = json.loads((site / "ourchannel/.channelsmith/companions.json").read_text())
    assert companions["channels"] == ["vendor", "conda-forge"]


def test_an_export_overwrites_nothing_and_leaves_nothing_when_it_fails(exporter):
    exported = exporter.export()
    before = state_of(media := exported.parts[0].parent)
    with pytest.raises(ChannelsmithError, match=r"full\.tar exists"):
        exporter.export()
    with pytest.raises(ChannelsmithError, match="--split is too small"):
        exporter.export("other", part_size=100)
    with (exporter.channel / "linux-64" / FIRST).open("ab") as package:
        package.write(b"!")
    with pytest.raises(ChannelsmithError, match=f"{FIRST} has sha256"):
        exporter.export("other", part_size=8000)
    assert state_of(media) == before


def test_an_import_follows_the_mirrors_permissions_and_not_the_umask(exporter, site):
    exported = exporter.export()
    site.mkdir(parents=True)
    site.chmod(0o2750)
    with umask(0o077):
        exporter.deliver(exported, site)
    assert modes_below(site) == {0o2750, 0o640}


@pytest.mark.parametrize("suffix", [".conda", ".tar.bz2"])
def test_an_import_cannot_give_a_pruned_name_to_other_bytes(exporter, site, tmp_path, suffix):
    exporter.deliver(first := exporter.export(), site)
    own = [
        make_package(tmp_path / "own", "app", version, "old_h0_0", suffix=suffix)
        for version in ("2.0", "3.0")
    ]
    publish(own, site / "ourchannel")
    assert len(prune(site / "ourchannel", keep=1, dry_run=False).removed) == 2
    exporter.publish("2.0")
    with pytest.raises(ChannelsmithError, match="a published file never changes"):
        exporter.deliver(exporter.export("second"), site)
    assert exporter.deliver(first, site).added == [f"ourchannel/linux-64/{FIRST}"]


def test_a_mirror_lists_the_run_exports_of_other_channels_packages(exporter, site):
    exporter.add_to_forge("lib", "2.0", exports={"weak": ["lib >=2"]})
    exporter.deliver(exporter.export(), site)
    exports = json.loads((site / "conda-forge/linux-64/run_exports.json").read_text())["packages.conda"]
    assert exports == {"lib-2.0-0.conda": {"run_exports": {"weak": ["lib >=2"]}}}

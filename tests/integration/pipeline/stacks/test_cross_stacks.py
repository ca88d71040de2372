"""Cross-builds with Debian's toolchain, run under qemu."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from gpu_code import compiled_for, elf_files
from projects import CHECKOUT, built_by, jobs_of, stock_project

from channelsmith.conda.platforms import platform_named
from channelsmith.conda.tools import tool_environment
from channelsmith.package.metadata import read_metadata
from channelsmith.plan.cross.apt import KEYRING_VARIABLE, MIRROR_VARIABLE, Apt
from channelsmith.plan.cross.parts import DebianPackage, part_named
from channelsmith.plan.cross.toolchain import CrossTools
from channelsmith.plan.jobs import select_jobs
from channelsmith.project import load_project
from channelsmith.util.cache import cache_dir
from channelsmith.util.errors import ChannelsmithError

pytestmark = pytest.mark.full


def machine_of(path):
    readelf = tool_environment("gcc-14", ("gxx_impl_linux-64 14.*",)) / "bin/x86_64-conda-linux-gnu-readelf"
    return re.search(r"Machine:\s+(.*)", subprocess.check_output([readelf, "-h", path], text=True))[1]


def test_power9_is_built_installed_run_and_promoted(channelsmith, tmp_path):
    assert (
        json.loads(channelsmith("-C", CHECKOUT, "run", "--stack", "power9", "--json").stdout)["waiting"] == []
    )
    jobs = jobs_of(channelsmith("-C", CHECKOUT, "plan", "--stack", "power9", "--json"))
    for name in ("fcos", "chamferdist", "cuda-probe"):
        job = jobs[name, "power9", "linux-ppc64le"]
        assert job["evidence"] == "ran-emulated"
        assert [machine_of(path) for path in elf_files(job["package"], tmp_path)] == ["PowerPC64"]
        assert "__glibc >=2.36" in read_metadata(Path(job["package"])).index["depends"]
        assert (
            CHECKOUT / "channel/dist/ourchannel/label/power9/linux-ppc64le" / Path(job["package"]).name
        ).exists()
    assert compiled_for(jobs["cuda-probe", "power9", "linux-ppc64le"]["package"], tmp_path) == {"70"}


def test_the_cross_compiler_reads_nothing_of_the_hosts(tmp_path):
    project = load_project(CHECKOUT)
    (job,) = select_jobs(project, ["fcos"], ["power9"])
    compiler = CrossTools(project).build_variables(job)["CXX"]
    (tmp_path / "a.cpp").write_text(
        "#include <iostream>\n#include <pthread.h>\nint main() { std::cout << 1; }\n"
    )
    traced = subprocess.run(
        [compiler, "-H", "-Wl,--trace", "a.cpp", "-lm"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=True,
    )
    files = [
        Path(name).resolve() for name in re.findall(r"(?m)^(?:\.+ )?(/\S+)$", traced.stdout + traced.stderr)
    ]
    read = [path for path in files if path.exists()]
    assert len(read) > 100 and [path for path in read if not path.is_relative_to(cache_dir("debian"))] == []


def test_a_new_architecture_takes_one_command(channelsmith, tmp_path):
    folder = stock_project(tmp_path / "project")
    channelsmith("-C", folder, "build", "nvidiacub")
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    channelsmith("-C", folder, "add-platform", "linux-aarch64")
    assert [path.name for path, data in before.items() if path.read_bytes() != data] == ["channel.yaml"]

    built = channelsmith("-C", folder, "build", "nvidiacub", "fcos", "--platform", "linux-aarch64", "--json")
    assert {"nvidiacub", "fcos"} < set(built_by(built))
    assert {platform for (_, _, platform), job in jobs_of(built).items() if job["built"]} == {"linux-aarch64"}
    assert re.search(r"Converting nvidiacub.*no machine code", built.stderr)
    assert re.search(r"Cross-building fcos.*holds machine code", built.stderr)
    channelsmith("-C", folder, "smoke", "fcos", "--platform", "linux-aarch64")
    job = jobs_of(channelsmith("-C", folder, "plan", "--json"))["fcos", "power9", "linux-aarch64"]
    assert job["evidence"] == "ran-emulated"
    assert [machine_of(path) for path in elf_files(job["package"], tmp_path)] == ["AArch64"]


def test_an_index_that_the_keyring_does_not_vouch_for_is_refused(tmp_path, monkeypatch):
    other_key = shutil.copy("/usr/share/keyrings/debian-archive-removed-keys.gpg", tmp_path)
    monkeypatch.setenv("CHANNELSMITH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv(KEYRING_VARIABLE, other_key)
    with pytest.raises(ChannelsmithError, match="not signed"):
        Apt().resolve(part_named("libc", platform_named("ppc64le")))


def test_a_locked_file_that_the_signed_index_lacks_is_refused():
    doctored = DebianPackage("libc6", "2.36", "ppc64el", "libc6_2.36_ppc64el.deb", "0" * 64)
    with pytest.raises(ChannelsmithError, match="signed index does not list"):
        Apt().fetch([doctored], offline=False)


def test_an_unreachable_mirror_is_named(tmp_path, monkeypatch, closed_port):
    monkeypatch.setenv("CHANNELSMITH_CACHE", str(tmp_path))
    monkeypatch.setenv(MIRROR_VARIABLE, f"http://127.0.0.1:{closed_port}/debian")
    with pytest.raises(ChannelsmithError, match=f"127.0.0.1:{closed_port}"):
        Apt().resolve(part_named("libc", platform_named("ppc64le")))

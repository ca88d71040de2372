"""Running constructor on packages that are already chosen and fetched."""

import json
from collections.abc import Sequence
from pathlib import Path

from channelsmith.airgap.environments import Target
from channelsmith.airgap.installer.packages import Package
from channelsmith.airgap.installer.payload import Payload
from channelsmith.airgap.installer.standalone import Standalone
from channelsmith.conda import archive
from channelsmith.conda.client import isolated_environment
from channelsmith.conda.tools import installed_tool
from channelsmith.diagnose.failure import failure
from channelsmith.util.files import link_or_copy, write_text
from channelsmith.util.process import fresh_log, run_logged
from channelsmith.util.yamlio import dump_yaml

END_OF_SCRIPT = b"@@END_HEADER@@\n"
# What constructor's own check of free space adds to the packages' sizes.
_MARGIN_BYTES = 160 * 2**20


def construct(
    target: Target,
    packages: Sequence[Package],
    standalone: Standalone,
    folder: Path,
    log_file: Path,
    *,
    offline: bool,
) -> Payload:
    """Make an installer's payload from `packages` with constructor.

    constructor gets the packages as an environment's records and a filled cache. So it neither solves nor
    downloads, and never sees an address that holds a password or a local path.
    """
    tools, subdir = installed_tool("constructor", offline=offline), target.platform.subdir
    write_text(folder / "records/conda-meta/history", "")
    write_text(folder / "cache" / subdir / "urls.txt", "")
    for package in packages:
        _add(package, folder / "records/conda-meta", folder / "cache" / subdir)
    recipe = {
        "name": target.name,
        "version": "0",
        "installer_filename": "payload.sh",
        "environment": "./records",
        "user_requested_specs": target.specs,
        "register_envs": False,
        "menu_packages": [],
        "conclusion_text": "",
    }
    write_text(folder / "construct.yaml", dump_yaml(recipe))
    env = isolated_environment(folder / "home", tools, {"channels": [], "offline": True})
    # The command line goes into the installed history, so its paths are relative.
    command: list[str | Path] = [
        tools / "bin" / "constructor",
        *("--platform", subdir, "--cache-dir", "cache", "--output-dir", "."),
        *("--conda-exe", standalone.program.relative_to(folder), "."),
    ]
    if run_logged(
        command, fresh_log(log_file), env=env | {"CONDA_EXE": str(tools / "bin/conda")}, cwd=folder
    ):
        raise failure("constructor", log_file)
    file = folder / "payload.sh"
    packed = sum(package.file.stat().st_size for package in packages)
    # constructor's free-space check takes a kilobyte as 1000 bytes for packages, but 1024 for the disk.
    rounding = (packed + sum(package.unpacked_bytes for package in packages)) // 40
    working = packed + 4 * standalone.size + rounding + _MARGIN_BYTES
    return Payload("constructor", file, working, {"constructor_script_bytes": str(_script_size(file))})


def _add(package: Package, records: Path, cache: Path) -> None:
    """Put a package in constructor's cache. Only the files that it reads are written, not gigabytes."""
    stem, record = archive.stem_of(package.file), json.dumps(package.conda_record)
    link_or_copy(package.file, cache / package.record.file)
    # constructor looks on the disk for a file whose size is missing or zero.
    paths = [entry | {"size_in_bytes": entry.get("size_in_bytes") or 1} for entry in package.paths.values()]
    (cache / stem / "info").mkdir(parents=True)
    (cache / stem / "info/paths.json").write_text(json.dumps({"paths": paths, "paths_version": 1}))
    for path in (cache / stem / "info/index.json", cache / stem / "info/repodata_record.json"):
        path.write_text(record)
    (records / f"{stem}.json").write_text(record)


def _script_size(file: Path) -> int:
    with file.open("rb") as stream:
        return stream.read(2**22).index(b"\n" + END_OF_SCRIPT) + 1

"""Small, valid conda packages for tests."""

import hashlib
import json

from channelsmith.conda import archive


def make_package(
    folder, name="demo", version="1.0", build="0", *, files=None, suffix=".conda", exports=None, **index
):
    files = {f"share/{name}/readme.txt": f"{name} {version}".encode()} if files is None else files
    index = {
        "name": name,
        "version": version,
        "build": build,
        "build_number": 0,
        "depends": [],
        "subdir": "linux-64",
        **index,
    }
    paths = [
        {
            "_path": path,
            "path_type": "hardlink",
            "sha256": hashlib.sha256(data).hexdigest(),
            "size_in_bytes": len(data),
        }
        for path, data in files.items()
    ]
    package = folder / f"{name}-{version}-{build}{suffix}"
    with archive.writing(package) as writer:
        writer.add_bytes("info/index.json", json.dumps(index).encode())
        writer.add_bytes("info/paths.json", json.dumps({"paths": paths, "paths_version": 1}).encode())
        writer.add_bytes("info/files", "".join(f"{path}\n" for path in files).encode())
        if exports is not None:
            writer.add_bytes("info/run_exports.json", json.dumps(exports).encode())
        for path, data in files.items():
            writer.add_bytes(path, data)
    return package

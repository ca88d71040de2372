"""Failures that users of other installers have reported, one test for each."""

import base64
import json
import os
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from installers import PLACEHOLDER, package, project_with
from projects import edit

from channelsmith.channel.publish import publish

PASSWORD, TOKEN = "dummy-password-4711", "dummy-token-0815"


class PrivateChannel(SimpleHTTPRequestHandler):
    def do_GET(self):
        login = base64.b64encode(f"alice:{PASSWORD}".encode()).decode()
        if self.headers["Authorization"] != f"Basic {login}" or not self.path.startswith(f"/t/{TOKEN}/"):
            return self.send_error(401)
        if self.server.fails_downloads and self.path.endswith(".conda"):
            return self.send_error(504)
        self.path = self.path.removeprefix(f"/t/{TOKEN}")
        return super().do_GET()

    def log_message(self, *arguments):
        pass


@contextmanager
def project_on_a_private_channel(folder, *, fails_downloads=False):
    # Its bytes are new each time, so the cache cannot answer for the server.
    publish([package(folder, "lib", {"lib/id": os.urandom(8).hex().encode()})], folder / "www/private", None)
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(PrivateChannel, directory=folder / "www"))
    server.fails_downloads = fails_downloads
    threading.Thread(target=server.serve_forever, daemon=True).start()
    project = project_with(folder / "project", [package(folder, "app", {"app.txt": b""}, depends=["lib"])])
    address = f"http://alice:{PASSWORD}@127.0.0.1:{server.server_port}/t/{TOKEN}/private"
    edit(project / "channel/channel.yaml", "default: true", f"extra_channels: ['{address}']")
    try:
        yield project
    finally:
        server.shutdown()
        server.server_close()


@pytest.mark.parametrize("options", [["--self-extracting"], pytest.param([], marks=pytest.mark.full)])
def test_installer_embeds_credentials(channelsmith, site, tmp_path, options):
    with project_on_a_private_channel(tmp_path) as project:
        result = channelsmith("-C", project, "installer", "demo", "--json", *options)
    site.install(json.loads(result.stdout)["installer"])
    assert "/private/linux-64/lib-1.0" in (site.prefix / "conda-meta/lib-1.0-old_0.json").read_text()
    files = [
        *site.written(),
        *project.glob("channel/dist/installers/*"),
        *project.glob("channel/dist/logs/*"),
    ]
    # Its maker is told where the log is, and that is the only place for the project's path.
    said = result.stderr.replace(f"log: {project}/channel/dist/logs/", "")
    held = b"".join(path.read_bytes() for path in files if path.is_file()) + said.encode()
    assert [
        text for text in (PASSWORD, TOKEN, "alice", "127.0.0.1", str(project)) if text.encode() in held
    ] == []


def test_token_leaks_in_http_error(channelsmith, tmp_path):
    with project_on_a_private_channel(tmp_path, fails_downloads=True) as project:
        result = channelsmith("-C", project, "installer", "demo", "--json", expect=1)
    said = result.stdout + result.stderr
    assert "lib-1.0-old_0.conda: HTTP 504" in said and TOKEN not in said and PASSWORD not in said


def test_offline_install_needs_cuda_virtual(either, site):
    site.program(
        "nvidia-smi", "echo '| NVIDIA-SMI 470.57.02    Driver Version: 470.57.02    CUDA Version: 11.4     |'"
    )
    said = site.install(either, expect=1)
    assert "__cuda >=12, but this one has CUDA 11.4" in said and "CONDA_OVERRIDE_CUDA" in said
    assert "__cuda" not in site.install(either, "--check", env={"CONDA_OVERRIDE_CUDA": "12.0"})
    site.program("nvidia-smi", "exit 9")
    said = site.install(either)
    assert "__cuda >=12. This machine has none" in said and "CONDA_OVERRIDE_CUDA" in said
    assert (site.prefix / "bin/app").exists()


@pytest.mark.full
def test_installer_noexec_tmp(either, cut_off_site):
    site = cut_off_site
    noexec = [(site.folder / "tmp", "noexec")]
    assert "mounted noexec, so no program" in site.install(either, prefix="tmp/env", mounts=noexec, expect=1)
    said = site.install(either, mounts=noexec)
    assert "tmp is mounted noexec" in said and "TMPDIR" in said
    assert site.run(site.prefix / "bin/app") == f"{site.prefix}\n"


def test_post_link_downloads_offline(channelsmith, tmp_path):
    script = {"bin/.weights-post-link.sh": b"#!/bin/sh\ncd $PREFIX && wget https://files.example/w.pt\n"}
    packages = [package(tmp_path, "weights", script), package(tmp_path, "app", {}, depends=["weights"])]
    project = project_with(tmp_path, packages)
    said = channelsmith("-C", project, "installer", "demo", expect=1).stderr
    assert "weights-1.0-old_0.conda: bin/.weights-post-link.sh:2" in said
    assert list(project.glob("channel/dist/installers/*")) == []


def test_install_prefix_too_long(either, site):
    def prefix_of(length):
        return (f"{site.folder}/" + "nested-folder/" * 20)[: length - 1] + "x"

    said = site.install(either, prefix=prefix_of(len(PLACEHOLDER) + 1), expect=1)
    assert "it has 256 bytes, and the limit is 255" in said and "binaries of base" in said
    assert site.written() == []
    site.install(either, prefix=(longest := prefix_of(len(PLACEHOLDER))))
    assert (
        Path(longest, "lib/table.bin").read_bytes()
        == f"\0first\0{longest}/etc:{longest}/share\0last\0".encode()
    )

"""Real servers and real clients for the channel's tests. Everything listens on loopback."""

import json
import os
import random
import socket
import subprocess
import sys
import tarfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import requests

from channelsmith.channel.client_settings import condarc_settings
from channelsmith.conda import archive
from channelsmith.conda.client import isolated_environment
from channelsmith.conda.tools import build_tools, installed_tool, tool_environment

CLIENTS = ("conda", "mamba", "pixi")


def tools(name):
    if name == "micromamba":
        return installed_tool(name)
    return build_tools() if name == "conda" else tool_environment(name, (name,))


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [item.getsockname()[1] for item in sockets]
    for item in sockets:
        item.close()
    return ports


def wait_until(condition, what, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(command, log, *, gently=True, **options):
    with log.open("wb") as output:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, **options)
    try:
        yield process
    finally:
        process.terminate() if gently else process.kill()
        process.wait(30)


@dataclass
class Server:
    process: subprocess.Popen
    port: int
    log: Path

    @property
    def base(self):
        return f"http://127.0.0.1:{self.port}"


@contextmanager
def served(channel, *arguments, **options):
    """`channelsmith serve`, in its own process."""
    (port,), log = free_ports(1), channel.with_name("serve.log")
    command = [sys.executable, "-m", "channelsmith", "serve", channel, "--port", port, *arguments]
    with running(command, log, **options) as process:
        wait_until(lambda: process.poll() is not None or "channel_priority" in log.read_text(), "the server")
        assert process.poll() is None, log.read_text()
        yield Server(process, port, log)


@contextmanager
def nginx_running(folder, http_block, port):
    folder.mkdir(exist_ok=True)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f'{kind}_temp_path "{folder / kind}";' for kind in kinds)
    # As root, nginx would look for the group "nobody", which Debian lacks.
    user = "user root;" if os.getuid() == 0 else ""
    (folder / "nginx.conf").write_text(
        f'{user} daemon off; master_process off; pid "{folder}/pid"; error_log stderr warn;\n'
        f"events {{ worker_connections 1024; }}\n"
        f"http {{ access_log off; {scratch}\n{http_block} }}"
    )
    command = [tools("nginx") / "sbin/nginx", "-p", folder, "-e", "stderr", "-c", folder / "nginx.conf"]
    with running(command, folder / "error.log") as process:
        wait_until(lambda: process.poll() is not None or is_listening(port), "nginx")
        assert process.poll() is None, (folder / "error.log").read_text()
        yield process


def make_certificate(folder):
    cert, key = folder / "cert.pem", folder / "key.pem"
    command = [tools("nginx") / "bin/openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2"]
    command += ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", cert]
    subprocess.run(command, check=True, capture_output=True, env={"OPENSSL_CONF": os.devnull})
    return cert, key


def over_http(url, **options):
    session = requests.Session()

    def get(key):
        answer = session.get(f"{url}/{key}", timeout=60, **options)
        assert answer.status_code in (200, 404), f"{key}: HTTP {answer.status_code}"
        return answer.content if answer.ok else None

    return get


def make_large_package(folder, megabytes):
    """Its content does not compress, and is never all in memory."""

    class Noise:
        read = staticmethod(random.Random(megabytes).randbytes)

    package = folder / f"large-{megabytes}-0.conda"
    index = {
        "name": "large",
        "version": str(megabytes),
        "build": "0",
        "build_number": 0,
        "subdir": "linux-64",
    }
    with archive.writing(package) as writer:
        writer.add_bytes("info/index.json", json.dumps(index).encode())
        member = tarfile.TarInfo("share/noise")
        member.size = megabytes * 2**20
        writer.add(member, Noise)
    return package


class Client:
    """conda, mamba or pixi, with a home of its own and no way to any channel but the test's."""

    def __init__(self, name, home):
        self.name, self.home, self._installs = name, home, 0

    def install(self, base, token, *specs, channel="ourchannel", env=None, settings=None, pixi_config=""):
        """The finished process, and the environment that it was to fill."""
        self._installs += 1
        prefix = self.home / f"env{self._installs}"
        settings = (settings or condarc_settings("ourchannel", base, token)) | {
            "channels": [channel],
            "channel_alias": "http://127.0.0.1:1",
            "pkgs_dirs": [str(self.home / "packages")],
            "remote_max_retries": 0,
        }
        environment = isolated_environment(self.home, tools(self.name), settings) | (env or {})
        command = [self.name, "create", "-q", "-y", "-p", prefix, "-c", channel, *specs]
        if self.name == "pixi":
            url = f"{base}{f'/t/{token}' if token else ''}/{channel}"
            dependencies = "".join(f'{spec} = "*"\n' for spec in specs)
            prefix.mkdir()
            (prefix / "pixi.toml").write_text(
                f'[workspace]\nname = "test"\nchannels = ["{url}"]\nplatforms = ["linux-64"]\n'
                f"{pixi_config}\n[dependencies]\n{dependencies}"
            )
            command = ["pixi", "install", "--manifest-path", prefix]
            prefix = prefix / ".pixi/envs/default"
        environment |= {"MAMBA_ROOT_PREFIX": str(self.home / "root"), "NO_PROXY": "127.0.0.1"}
        result = subprocess.run(
            command,
            env=environment,
            cwd=self.home,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        return result, prefix

    def installed(self, *arguments, **options):
        """What each package's own file says, after an install that must succeed."""
        result, prefix = self.install(*arguments, **options)
        assert result.returncode == 0 and "Traceback" not in result.stdout, result.stdout
        return sorted(path.read_text() for path in prefix.glob("share/*/readme.txt"))

"""The generated nginx configuration under real nginx, and the systemd unit."""

import shlex
import shutil
import subprocess

import pytest
import requests
from integration.channel.rig import (
    Client,
    free_ports,
    is_listening,
    make_certificate,
    make_large_package,
    nginx_running,
    over_http,
    running,
    served,
    wait_until,
)
from unit.channel.destinations import check_a_whole_run
from unit.channel.support import listed

from channelsmith.channel.destination import open_destination
from channelsmith.channel.publish import publish
from channelsmith.channel.tokens import add_token, revoke_token


def moved_to(folder, channel):
    folder.mkdir()
    return channel.rename(folder / channel.name)


def test_nginx_in_front(channelsmith, stocked, tmp_path):
    channel = moved_to(tmp_path / 'a "b"; {c} #d', stocked)
    token, (port,), access_log = (
        add_token(channel, "cluster", "write"),
        free_ports(1),
        tmp_path / "access.log",
    )
    cert, key = make_certificate(tmp_path)
    base = f"https://127.0.0.1:{port}"
    url, package = f"{base}/t/{token}/ourchannel", "linux-64/app-2.0+cu130-0.conda"

    def get(address, **options):
        return requests.get(address, verify=cert, **options)

    with served(channel) as server:
        options = ["--port", server.port, "--listen", f"127.0.0.1:{port}", "--access-log", access_log]
        config = channelsmith(
            "serve-config", "nginx", channel, *options, "--tls-cert", cert, "--tls-key", key
        )
        with nginx_running(tmp_path / "nginx", config.stdout, port):
            trusting = {"CONDA_SSL_VERIFY": str(cert), "REQUESTS_CA_BUNDLE": str(cert)}
            installed = Client("conda", tmp_path / "home").installed(base, token, "app", env=trusting)
            assert installed == ["app 2.0+cu130", "lib 1.0"]

            channelsmith("publish", make_large_package(tmp_path, 3), "--to", url, env=trusting)
            assert len(listed(over_http(url, verify=cert))) == 3
            index = get(f"{url}/linux-64/repodata.json")
            assert "max-age=0" in index.headers["Cache-Control"]
            assert get(index.url, headers={"If-None-Match": index.headers["ETag"]}).status_code == 304
            assert get(f"{url}/{package}", headers={"Range": "bytes=0-1"}).content == b"PK"
            assert f"https://token:in-path@127.0.0.1:{port}/t/${{CHANNELSMITH_TOKEN}}" in get(url).text

            assert get(f"{base}/health").ok
            assert get(f"{base}/ourchannel/{package}").status_code == 401
            assert get(f"{base}/.channelsmith-files/{package}").status_code == 404
            assert get(f"{url}/.channelsmith/tokens.json").status_code == 404
            revoke_token(channel, "cluster")
            assert get(f"{url}/{package}").status_code == 401
            server.process.terminate()
            server.process.wait(30)
            assert get(f"{url}/{package}").status_code == 502

    assert f"/.channelsmith-files/{package} 200" in access_log.read_text()
    for log in (access_log, tmp_path / "nginx/error.log", server.log):
        assert token not in log.read_text()


def test_a_runs_routes_work_behind_nginx(channelsmith, tmp_path):
    publish([], channel := tmp_path / "ourchannel")
    token, (port,) = add_token(channel, "ci", "write"), free_ports(1)
    with served(channel) as server:
        options = ["--port", server.port, "--listen", f"127.0.0.1:{port}", "--access-log", tmp_path / "log"]
        config = channelsmith("serve-config", "nginx", channel, *options)
        with nginx_running(tmp_path / "nginx", config.stdout, port):
            check_a_whole_run(open_destination(f"http://127.0.0.1:{port}/t/{token}/ourchannel"), tmp_path)


def test_the_units_command_starts_the_server(channelsmith, stocked, tmp_path):
    channel, (port,) = moved_to(tmp_path / '100% "$HOME" \\', stocked), free_ports(1)
    unit = channelsmith("serve-config", "systemd", channel, "--port", port, "--user", "conda").stdout
    settings = dict(line.split("=", 1) for line in unit.splitlines() if "=" in line)
    assert settings["User"] == "conda" and '100%% \\"$$HOME\\" \\\\' in settings["ExecStart"]
    command = shlex.split(settings["ExecStart"].replace("%%", "%").replace("$$", "$"))
    with running(command, tmp_path / "log", cwd="/"):
        wait_until(lambda: is_listening(port), "the server")
        assert requests.get(f"http://127.0.0.1:{port}/health").ok


@pytest.mark.full
def test_systemd_accepts_the_unit(channelsmith, stocked, tmp_path):
    assert shutil.which("systemd-analyze"), "this test needs systemd-analyze: apt-get install systemd"
    channel, unit = moved_to(tmp_path / '100% "$HOME"', stocked), tmp_path / "ourchannel.service"
    unit.write_text(channelsmith("serve-config", "systemd", channel, "--port", 443).stdout)
    result = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert result.returncode == 0 and unit.name not in result.stderr, result.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ("nginx", "--server-name", "a; autoindex on"),
        ("nginx", "--listen", "80; root /"),
        ("nginx", "--access-log", "/logs/$request_uri"),
        ("systemd", "--user", "conda\nUser=root"),
        ("systemd", "--tls-cert", "a\nb", "--tls-key", "c"),
    ],
)
def test_text_that_would_become_a_directive_is_refused(channelsmith, stocked, arguments):
    assert channelsmith("serve-config", arguments[0], stocked, *arguments[1:], expect=2).stdout == ""

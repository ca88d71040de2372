"""The web page, as text and in Chromium."""

import html
import re
import shlex

import pytest
import requests
from integration.channel.browser import chromium_tab
from integration.channel.rig import Client
from packages import make_package
from unit.channel.support import FixedPolicy, prove

from channelsmith.channel.amend import yank
from channelsmith.channel.destination import open_destination
from channelsmith.channel.promote import promote
from channelsmith.channel.publish import publish
from channelsmith.channel.rules import FailedBuild, ProjectUpdate
from channelsmith.channel.server.background import serving
from channelsmith.channel.tokens import add_token

MARKUP = '</pre><img src="/planted" onerror="document.title=1"><script>document.title=1</script>'


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    channel = folder / "ourchannel"
    gpu = make_package(folder, "ops", "1.10", "cuda130_h0a_0", depends=["headers >=1"], license=MARKUP)
    others = {
        make_package(folder, "ops", "1.9", "cuda130_h0b_0"): "audited",
        make_package(folder, "ops", "1.10", "cpu_h0c_0"): "ran-cpu",
        make_package(folder, "ops", "1.10", "power9_h0d_0", subdir="linux-ppc64le"): "ran-emulated",
        make_package(folder, "headers", "1.0", "any_h0e_0"): "audited",
        make_package(folder, "headers", "3.0", "any_h0f_0"): "audited",
    }
    failing = make_package(folder, "ops", "2.0", "cpu_h10_0")
    publish([gpu, failing, *others], channel, "staging")
    for package, level in others.items():
        prove(
            channel,
            package,
            level,
            details={"checks": "not a list", "findings": [7], "gpu_architectures": None},
        )
    findings = [{"severity": "warning", "id": "old-glibc", "cause": MARKUP}]
    prove(channel, gpu, "audited", details={"gpu_architectures": ["sm_80", "sm_90"], "findings": findings})
    checks = [{"name": "knn", "passed": True, "max_error": 1.5e-7}, {"name": MARKUP, "passed": True}]
    prove(channel, gpu, "ran-gpu", where={"gpu": MARKUP}, runtime="site", details={"checks": checks})
    prove(channel, failing, "ran-cpu", passed=False, details={"checks": [{"name": "knn", "passed": False}]})
    promote(channel, ["ops <2", "headers"], FixedPolicy(), override_reason=MARKUP)
    publish([make_package(folder, "ourchannel-stack", build="cuda130", files={})], channel)
    yank(channel, ["headers=3"])
    failure = FailedBuild(recipe="quiver", version="0.3", stack="cpu", platform="linux-64", reason=MARKUP)
    open_destination(channel).update(ProjectUpdate(failed_builds={"linux-64/cpu/quiver": failure}))
    token = add_token(channel, "viewer", "read")
    with serving(channel) as base:
        yield base, token


def fetch(site, page=""):
    base, token = site
    return requests.get(f"{base}/t/{token}/ourchannel/{page}")


def test_a_cell_shows_what_users_get_and_anything_newer_on_staging(site):
    cells = re.findall(r'<a class="level ([^"]*)"[^>]*><b>(.*?)</b>', fetch(site).text)
    assert cells == [
        ("audited", "1.0"),
        ("ran-cpu", "1.10"),
        ("failed staged", "2.0"),
        ("ran-gpu", "1.10"),
        ("ran-emulated", "1.10"),
        ("built", "1.0"),
    ]


def test_a_channel_without_rules_says_so(site):
    assert "No project has stored its rules" in fetch(site).text


def test_a_packages_page_has_its_facts_as_text(site):
    answer = fetch(site, "packages/ops")
    for fact in (
        "sm_80, sm_90",
        "headers &gt;=1",
        "old-glibc",
        "<td>knn</td><td>passed</td><td>1.5e-07</td>",
    ):
        assert fact in answer.text
    assert "<img" not in answer.text and html.unescape(answer.text).count(MARKUP) >= 5
    assert "default-src 'none'" in answer.headers["Content-Security-Policy"]
    assert site[1] not in answer.text and answer.headers["Referrer-Policy"] == "no-referrer"
    assert "yanked" in fetch(site, "packages/headers").text
    assert fetch(site, "packages/absent").status_code == 404


def test_the_command_on_the_page_installs_that_very_build(site, tmp_path):
    commands = re.findall(r"<pre>(conda install .*?)</pre>", html.unescape(fetch(site, "packages/ops").text))
    assert commands[0] == "conda install -c ourchannel/label/staging -c ourchannel ops=2.0=cpu_h10_0"
    assert commands[-1] == "conda install -c ourchannel ops=1.9=cuda130_h0b_0 'ourchannel-stack=*=cuda130'"
    assert Client("conda", tmp_path).installed(*site, *shlex.split(commands[-1])[2:]) == ["ops 1.9"]


@pytest.mark.full
def test_in_chromium(site, tmp_path):
    base, token = site
    with chromium_tab() as tab:
        tab.open(f"{base}/t/{token}/ourchannel")
        columns = tab.value(
            "[...document.querySelectorAll('.matrix thead th')].map(cell => cell.textContent)"
        )
        assert columns == [
            "Package",
            "any linux-64",
            "cpu linux-64",
            "cuda130 linux-64",
            "power9 linux-ppc64le",
        ]
        colours = tab.value(
            "[...document.querySelectorAll('.matrix td a')].map(a => getComputedStyle(a).backgroundColor)"
        )
        assert len(set(colours)) == 6
        assert (
            tab.value("document.querySelector('.state-build-failed').closest('tr').innerText").count(MARKUP)
            == 1
        )
        assert tab.value("document.querySelectorAll('img, main script').length") == 0
        tab.screenshot(tmp_path / "matrix.png")

        with tab.loading():
            tab.value("document.querySelector('td a.ran-gpu').click()")
        assert tab.value("document.title") == "ops in ourchannel"
        assert tab.value("document.querySelectorAll('img, main script').length") == 0
        assert tab.value("document.querySelector(':target').innerText").count(MARKUP) == 5
        tab.screenshot(tmp_path / "package.png")

        tab.call("Emulation.setFocusEmulationEnabled", enabled=True)
        tab.call("Browser.grantPermissions", permissions=["clipboardReadWrite", "clipboardSanitizedWrite"])
        tab.value("document.querySelector(':target button').click()")
        assert (
            tab.value("navigator.clipboard.readText()")
            == "conda install -c ourchannel ops=1.10=cuda130_h0a_0 'ourchannel-stack=*=cuda130'"
        )
        assert tab.value("document.querySelector(':target p a').href").startswith(
            f"{base}/t/{token}/ourchannel/linux-64/"
        )

        requested = [event["request"]["url"] for event in tab.seen("Network.requestWillBeSent")]
        assert requested and all(
            url.startswith((f"{base}/t/{token}/ourchannel", "data:")) for url in requested
        )
        assert tab.seen("Log.entryAdded") == tab.seen("Runtime.exceptionThrown") == []

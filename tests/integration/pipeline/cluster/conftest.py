import os
import secrets
import shutil
import subprocess

import pytest
from clusters import Site


@pytest.fixture
def site(tmp_path):
    """On loopback, with no scheduler yet."""
    made = Site(tmp_path / "site")
    yield made
    made.close()


class Network:
    """A hub, and nodes that each have one cable to it. None of them has a route to anything else."""

    hub_address = "10.213.0.1"

    def __init__(self):
        self._namespaces = []
        self.hub = self._namespace()
        self._ip(self.hub, "link add switch type bridge")
        self._ip(self.hub, f"address add {self.hub_address}/24 dev switch")
        self._ip(self.hub, "link set switch up")

    def _namespace(self):
        name = f"channelsmith-{secrets.token_hex(4)}"
        subprocess.run(["ip", "netns", "add", name], check=True)
        self._namespaces.append(name)
        self._ip(name, "link set lo up")
        return name

    def _ip(self, namespace, words):
        subprocess.run(["ip", "-n", namespace, *words.split()], check=True)

    def node(self, hidden):
        """A new node's address, and the command prefix that runs a program on it.

        It sees each `hidden` folder as empty.
        """
        name, number = self._namespace(), len(self._namespaces)
        self._ip(self.hub, f"link add port{number} type veth peer name cable netns {name}")
        self._ip(self.hub, f"link set port{number} master switch up")
        self._ip(name, f"address add 10.213.0.{number}/24 dev cable")
        self._ip(name, "link set cable up")
        hide = 'while [ "$1" != -- ]; do mount -t tmpfs tmpfs "$1" || exit; shift; done; shift; exec "$@"'
        private = ["unshare", "--mount", "sh", "-c", hide, "hide", *map(str, hidden), "--"]
        return {"host": f"10.213.0.{number}", "inside": ["ip", "netns", "exec", name, *private]}

    def unplug(self, node):
        self._ip(self.hub, f"link set port{node['host'].rpartition('.')[2]} down")

    def close(self):
        for name in self._namespaces:
            subprocess.run(["ip", "netns", "delete", name], check=True)


@pytest.fixture
def network():
    if os.geteuid() or not shutil.which("ip"):
        pytest.fail("this test needs root, and Debian's iproute2")
    made = Network()
    yield made
    made.close()


@pytest.fixture
def hub(network, tmp_path):
    """A site whose scheduler and project lie on the network's hub."""
    made = Site(tmp_path / "site", network.hub_address, ["ip", "netns", "exec", network.hub])
    yield made
    made.close()

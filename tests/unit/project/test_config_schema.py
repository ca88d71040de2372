"""The schema of channel.yaml and the loader agree, though a standard parser reads the YAML for the schema."""

import json

import pytest
import yaml
from json_outputs import SCHEMAS
from jsonschema import Draft202012Validator
from projects import CHECKOUT

from channelsmith.conda.platforms import known_platforms
from channelsmith.project.config import ChannelConfig
from channelsmith.util.errors import InputError
from channelsmith.util.yamlio import Document

SCHEMA = json.loads((SCHEMAS / "channel.schema.json").read_text())
ALIASES = [alias for platform in known_platforms().values() for alias in platform.aliases]


def config(top="", **stack):
    keys = {"platforms": "[linux-64]", "recipes": "[app]", "evidence": "audited"} | stack
    return (
        "name: ours\nstacks:\n  cpu:\n"
        + "".join(f"    {key}: {value}\n" for key, value in keys.items())
        + top
    )


def environment(keys):
    return config(f"environments:\n  lab: {{stack: cpu, {keys}}}")


def pool(keys):
    return config(f"cluster:\n  slurm:\n    small: {{{keys}}}")


ACCEPTED = [
    config(),
    config(platforms="linux-64", recipes="app", extra_channels="/sw/mirror", default_for="ppc64le"),
    config(platforms=f"[{', '.join(ALIASES)}]"),
    config(platforms="[Linux-64, POWER9, linux-x86_64, ' arm64 ']", also_for="{app: power9}"),
    config(cuda_home="", label="~", default="", hint="null", also_for="", default_for=""),
    config("support:\nacceptance:\ncluster:\nenvironments:\nformat:\n"),
    config("format: 1\nsupport: app", recipes="[2048, on]", label="2024", hint="no"),
    *(config(default=word) for word in ("yes", "Off", "y", "1", "'true'")),
    environment("packages: app, cuda: 12.4, glibc: 2.28, version: 1.10"),
    environment("packages: ['app >=1'], cuda: 12, glibc: 2.17.1, platforms: power8"),
    pool("cores: 16, memory: 64GB, jobs: '4', walltime: 10:00:00, account: 4711, platform: POWER9"),
    pool("cores: 1, memory: 1.5 GiB, gpu: true, job_extra_directives: --gres=gpu:1, queue: "),
    config("cluster: {queue_wait_minutes: 0.5, wait_seconds: 5}"),
    "name: ours\nstacks:\n  a: &a {platforms: x64, recipes: app, evidence: built}\n  b: {<<: *a}",
]
REJECTED = [
    config("suport: [app]"),
    config(recipe="app"),
    environment("packages: app, cudda: 12"),
    pool("cores: 1, memory: 1G, partition: batch"),
    config("cluster: {pbs: {}}"),
    config("format: 2"),
    config().replace("cpu:", "my-stack:"),
    config().replace("ours", "Our Channel"),
    config(platforms="sparc"),
    config(platforms="[]"),
    config(platforms=""),
    config(also_for="{app: }"),
    config(recipes="{app: 1}"),
    config(evidence="tested"),
    config(default="maybe"),
    environment("packages: []"),
    environment("packages: app, cuda: cu124"),
    pool("cores: 0, memory: 1G"),
    pool("cores: many, memory: 1G"),
    pool("cores: 1, memory: 64"),
    pool("cores: 1"),
]


def schema_errors(text):
    return [error.message for error in Draft202012Validator(SCHEMA).iter_errors(yaml.safe_load(text))]


def test_the_example_project_fits():
    assert schema_errors((CHECKOUT / "channel/channel.yaml").read_text()) == []


@pytest.mark.parametrize("text", ACCEPTED, ids=range(len(ACCEPTED)))
def test_both_accept(text):
    Document(text, "channel.yaml").validated(ChannelConfig)
    assert schema_errors(text) == []


@pytest.mark.parametrize("text", REJECTED, ids=range(len(REJECTED)))
def test_both_reject(text):
    with pytest.raises(InputError, match=r"channel\.yaml:\d+: "):
        Document(text, "channel.yaml").validated(ChannelConfig)
    assert schema_errors(text)


def test_every_key_is_described():
    sections = [SCHEMA, *SCHEMA["$defs"].values()]
    keys = [item for section in sections for item in section.get("properties", {}).items()]
    assert keys and [name for name, key in keys if not key.get("description")] == []

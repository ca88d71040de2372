"""A channel in S3-compatible storage: seaweedfs, on loopback, with made-up credentials."""

import itertools
import json
import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
import requests
from integration.channel import workers
from integration.channel.rig import Client, free_ports, running, tools, wait_until
from packages import make_package
from unit.channel.destinations import check_a_whole_run
from unit.channel.support import FORMS, FixedPolicy, as_released, check_file, listed, prove, read_form

from channelsmith.channel import bucket
from channelsmith.channel.amend import yank
from channelsmith.channel.destination import open_destination
from channelsmith.channel.promote import promote
from channelsmith.channel.prune import prune
from channelsmith.channel.publish import NameTakenError, publish
from channelsmith.channel.verify import verify
from channelsmith.util.errors import ChannelsmithError, InputError
from channelsmith.util.files import sha256_of

_PORT_FLAGS = [
    f"-{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
]


@pytest.fixture(scope="module")
def aws():
    """The environment under which boto3 knows of this server and of nothing else."""
    # Short, since it holds Unix sockets.
    folder, ports = Path(tempfile.mkdtemp(prefix="weed")), dict(zip(_PORT_FLAGS, free_ports(8), strict=True))
    keys = {"accessKey": "dummy-key", "secretKey": "dummy-secret"}
    identity = {"name": "test", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    command = [tools("seaweedfs") / "bin/weed", "-logtostderr", "server", "-s3", f"-dir={folder}"]
    command += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none"]
    command += [f"-s3.config={folder}/s3.json", "-s3.port.iceberg=0", "-master.volumeSizeLimitMB=64"]
    command += [
        "-volume.max=50",
        "-volume.minFreeSpace=0",
        *(f"{flag}={port}" for flag, port in ports.items()),
    ]
    command += [f"-{part}.localSocket={folder}/{part}.sock" for part in ("filer", "s3")]
    env = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['-s3.port']}",
        "AWS_ACCESS_KEY_ID": keys["accessKey"],
        "AWS_SECRET_ACCESS_KEY": keys["secretKey"],
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }

    def answers():
        try:
            return requests.get(env["AWS_ENDPOINT_URL"]).status_code == 403
        except requests.ConnectionError:
            return False

    with (
        pytest.MonkeyPatch.context() as patch,
        running(command, folder / "log", gently=False, cwd=folder, env={"HOME": str(folder)}),
    ):
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in env.items():
            patch.setenv(name, value)
        wait_until(answers, f"seaweedfs; see {folder}/log")
        bucket._new_client().create_bucket(Bucket="conda")
        yield env
    shutil.rmtree(folder)
    for port in ports.values():
        for socket in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
            socket.unlink()


def test_from_publish_to_install(aws, channelsmith, tmp_path):
    url, builder = "s3://conda/whole/ourchannel", tmp_path / "builder"
    get, package = bucket.BucketStore(url).read, make_package(tmp_path, version="1.0+cu130")
    channelsmith("publish", package, "--to", url, "--label", "staging")
    assert listed(get) == listed(get, "noarch") == {}
    with pytest.raises(ChannelsmithError, match="needs 'ran-gpu'"):
        promote(url, ["demo"], FixedPolicy("ran-gpu"))

    prove(builder, package, "ran-gpu")
    assert publish([package], url, "staging", evidence_from=builder)[0].status == "unchanged"
    promote(url, ["demo"], FixedPolicy("ran-gpu"))
    with pytest.raises(NameTakenError):
        publish([make_package(tmp_path / "other", version="1.0+cu130", depends=["x"])], url)
    channelsmith("verify", url)

    credentials = {
        "access_key_id": aws["AWS_ACCESS_KEY_ID"],
        "secret_access_key": aws["AWS_SECRET_ACCESS_KEY"],
    }
    (auth := tmp_path / "auth.json").write_text(json.dumps({"s3://conda": {"S3Credentials": credentials}}))
    options = f'endpoint-url = "{aws["AWS_ENDPOINT_URL"]}"\nregion = "us-east-1"\nforce-path-style = true'
    installed = Client("pixi", tmp_path / "home").installed(
        "s3://conda/whole",
        "",
        "demo",
        env=aws | {"RATTLER_AUTH_FILE": str(auth)},
        pixi_config=f"[workspace.s3-options.conda]\n{options}",
    )
    assert installed == ["demo 1.0+cu130"]
    assert (
        requests.get(f"{aws['AWS_ENDPOINT_URL']}/conda/whole/ourchannel/noarch/repodata.json").status_code
        == 403
    )

    yank(url, ["demo"])
    assert listed(get) == {} and get(f"linux-64/{package.name}") == package.read_bytes()


def test_eight_publishers_at_once_while_a_client_reads(aws, tmp_path):
    url = "s3://conda/crowd"
    publish([make_package(tmp_path, "first")], url)
    get = bucket.BucketStore(url).read
    batches = [[make_package(tmp_path, f"p{who}", str(n)) for n in range(2)] for who in range(8)]
    with workers.reading_all_the_while(get), ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda batch: workers.publish_each(batch, url), batches))
    assert len(listed(get)) == 17 and verify(url).findings == []


class Killed(BaseException):
    pass


def test_a_publisher_that_dies_before_any_one_of_its_puts(aws, tmp_path, monkeypatch):
    url, put, outcomes = "s3://conda/dying", bucket.BucketStore._put, []
    publish([make_package(tmp_path, "first")], url)
    get = bucket.BucketStore(url).read
    # The package, the catalog, a shard, four indexes, and the mark that they are done.
    for step in range(8):
        package, lives = make_package(tmp_path, f"p{step}"), iter(range(step))

        def dying_put(*arguments, lives=lives, **options):
            if next(lives, None) is None:
                raise Killed
            put(*arguments, **options)

        with monkeypatch.context() as patch, pytest.raises(Killed):
            patch.setattr(bucket.BucketStore, "_put", dying_put)
            publish([package], url)
        for form in FORMS:
            for file, record in read_form(get, "linux-64", form).items():
                check_file(get, "linux-64", file, record)
        assert [finding for finding in verify(url).findings if finding.severity == "error"] == []
        outcomes.append(package.name in listed(get))
        publish([package], url)
    assert outcomes == [False, False, *[True] * 6] and verify(url).findings == []


@pytest.mark.parametrize("stride", [4, pytest.param(1, marks=pytest.mark.full)])
def test_a_prune_that_dies_before_one_of_its_writes_is_finished_by_the_next_command(
    aws, tmp_path, monkeypatch, stride
):
    url, outcomes = f"s3://conda/pruned-{stride}", set()
    store, old = bucket.BucketStore(url), make_package(tmp_path, version="0")
    publish([old], url)
    for step in itertools.count(0, stride):
        new, lives = make_package(tmp_path, version=str(step + 1)), iter(range(step))
        prove(tmp_path / "builder", new, "ran-cpu")
        publish([new], url, evidence_from=tmp_path / "builder")

        def dying(write, lives=lives):
            def dying_write(*arguments, **options):
                if next(lives, None) is None:
                    raise Killed
                write(*arguments, **options)

            return dying_write

        result = None
        with monkeypatch.context() as patch, suppress(Killed):
            for name in ("_put", "_delete"):
                patch.setattr(bucket.BucketStore, name, dying(getattr(bucket.BucketStore, name)))
            result = prune(url, keep=1, dry_run=False)
        for form in FORMS:
            for file, record in read_form(store.read, "linux-64", form).items():
                check_file(store.read, "linux-64", file, record)
        assert verify(url).findings == []
        outcomes.add(is_done := old.name not in listed(store.read))
        assert (store.read(f"linux-64/{old.name}") is None) == is_done
        assert not is_done or store.evidence(sha256_of(old)) is None
        if result:
            break
        old = new
    assert outcomes == {False, True}
    assert (result.removed, result.bytes) == ([f"linux-64/{old.name}"], old.stat().st_size)
    with pytest.raises(NameTakenError):
        publish([make_package(tmp_path / "other", version=old.name.split("-")[1], depends=["x"])], url)
    publish([old], url)
    assert old.name in listed(store.read) and verify(url).findings == []


def test_a_file_is_streamed_and_an_earlier_releases_bucket_gets_run_exports(aws, tmp_path):
    url, client, folder = "s3://conda/earlier", bucket._new_client(), tmp_path / "earlier"
    publish([package := make_package(tmp_path, exports={"weak": ["demo"]})], folder)
    for path in filter(Path.is_file, as_released(folder).rglob("*")):
        client.put_object(Bucket="conda", Key=str(path.relative_to(tmp_path)), Body=path.read_bytes())
    store = bucket.BucketStore(url)
    assert store.open(f"linux-64/{package.name}").read() == package.read_bytes()
    assert verify(url).findings == [] and store.open("linux-64/run_exports.json") is None
    assert verify(url, repair=True).findings == []
    exports = json.loads(store.read("linux-64/run_exports.json"))["packages.conda"]
    assert exports == {package.name: {"run_exports": {"weak": ["demo"]}}}
    with pytest.raises(InputError, match="a place inside a channel"):
        publish([package], f"{url}/noarch")


def test_verify_finds_and_repair_fixes_what_another_tool_changed(aws, tmp_path):
    url, client = "s3://conda/damaged", bucket._new_client()
    publish([package := make_package(tmp_path)], url)
    client.put_object(Bucket="conda", Key=f"damaged/linux-64/{package.name}", Body=b"other")
    client.delete_object(Bucket="conda", Key="damaged/noarch/repodata.json")
    assert [finding.id for finding in verify(url).findings] == ["index-missing", "package-changed"]
    assert [finding.id for finding in verify(url, repair=True).findings] == ["package-changed"]
    assert publish([package], url)[0].status == "restored" and verify(url).findings == []


def test_a_wrong_bucket_or_key_is_a_plain_error(aws, channelsmith, tmp_path):
    command = ("publish", make_package(tmp_path), "--to")
    assert "NoSuchBucket" in channelsmith(*command, "s3://absent/ourchannel", expect=1).stderr
    refusal = channelsmith(
        *command, "s3://conda/x", env={"AWS_SECRET_ACCESS_KEY": "wrong-secret"}, expect=1
    ).stderr
    assert "SignatureDoesNotMatch" in refusal and "wrong-secret" not in refusal


def test_the_instance_role_is_not_among_the_places_searched_for_credentials(aws, monkeypatch):
    monkeypatch.delenv("AWS_EC2_METADATA_DISABLED")
    methods = [
        provider.METHOD for provider in bucket._new_session().get_component("credential_provider").providers
    ]
    assert "env" in methods and "iam-role" not in methods


def test_a_bucket_is_a_runs_destination(aws, tmp_path):
    destination = open_destination("s3://conda/run/ourchannel")
    check_a_whole_run(destination, tmp_path)
    with destination.served() as served:
        client = Client("conda", tmp_path / "home")
        assert client.installed(served.base_url, served.token, "demo") == ["demo 1+cu130"]

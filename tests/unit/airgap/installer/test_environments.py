import pytest
from installers import project_with
from packages import make_package
from projects import CHECKOUT, edit

from channelsmith.airgap.environments import package_files, public_channel, solve_environment, target_of
from channelsmith.channel.publish import publish
from channelsmith.conda.settings import CondaSettings
from channelsmith.conda.solver import Solver
from channelsmith.project import load_project
from channelsmith.util.errors import ChannelsmithError, InputError


@pytest.fixture
def solver(tmp_path):
    """Its conda-forge has an `app` too, and a `lib` for each of two kinds of node."""
    (folder := tmp_path / "forge").mkdir()
    packages = [
        make_package(folder, "app", "9"),
        make_package(folder, "lib", "1", depends=["__glibc >=2.17"]),
        make_package(folder, "lib", "2", depends=["__glibc >=2.28", "__cuda >=12"]),
    ]
    publish(packages, folder / "conda-forge", None)
    return Solver(CondaSettings(channel_alias=folder.as_uri()))


def solved(folder, solver, **options):
    records = solve_environment(load_project(folder), "demo", solver=solver, **options)
    return [f"{public_channel(record.channel)}::{record.file}" for record in records]


@pytest.mark.parametrize(
    ("nodes", "lib"), [("", "1"), (", glibc: 2.28", "1"), (", glibc: 2.28, cuda: 12.4", "2")]
)
def test_it_is_solved_for_the_declared_nodes_and_stack(tmp_path, solver, nodes, lib):
    packages = [
        make_package(tmp_path, "app", "1", "old_0", depends=["lib"]),
        make_package(tmp_path, "app", "2", "new_0"),
    ]
    project_with(tmp_path, packages, f"{{stack: old, packages: app{nodes}}}")
    assert solved(tmp_path, solver) == ["ourchannel::app-1-old_0.conda", f"conda-forge::lib-{lib}-0.conda"]


def test_nodes_that_are_too_old_are_named(tmp_path, solver):
    project_with(tmp_path, [make_package(tmp_path, "app", depends=["__glibc >=2.28"])])
    with pytest.raises(ChannelsmithError, match=r"on linux-64 with __glibc 2\.17"):
        solved(tmp_path, solver)


def test_staging_is_taken_only_when_asked_for(tmp_path, solver):
    project_with(tmp_path, [make_package(tmp_path, "app", build="old_0")], label="staging")
    with pytest.raises(ChannelsmithError, match="app, still in staging"):
        solved(tmp_path, solver)
    assert solved(tmp_path, solver, staging=True) == ["ourchannel/label/staging::app-1.0-old_0.conda"]


def test_a_stacks_own_label_counts_as_promoted(tmp_path, solver):
    project_with(tmp_path, [make_package(tmp_path, "app", build="old_0")], label="power")
    edit(tmp_path / "channel/channel.yaml", "default: true", "label: power")
    assert solved(tmp_path, solver) == ["ourchannel/label/power::app-1.0-old_0.conda"]


@pytest.mark.parametrize("asked", ["app", "suite"])
def test_conda_forge_never_stands_in_for_a_package_of_ours(tmp_path, solver, asked):
    project_with(
        tmp_path, [make_package(tmp_path, "suite", depends=["app"])], f"{{stack: old, packages: {asked}}}"
    )
    with pytest.raises(ChannelsmithError, match="needs app, which the channel lacks"):
        solved(tmp_path, solver)


def test_a_damaged_file_in_the_channel_is_refused(tmp_path, solver):
    project = load_project(project_with(tmp_path, [make_package(tmp_path, "app")]))
    records = solve_environment(project, "demo", solver=solver)
    (file,) = package_files(project, records, solver)
    file.unlink()
    file.write_bytes(b"other")
    with pytest.raises(ChannelsmithError, match="wrong checksum"):
        package_files(project, records, solver)


@pytest.mark.parametrize(
    ("environment", "name", "platform", "said"),
    [
        ("{stack: old, packages: app}", "dmeo", None, "Did you mean 'demo'"),
        ("{stack: old, packages: app}", "demo", "ppc64le", "It is for linux-64"),
        ("{stack: odl, packages: app}", "demo", None, "channel.yaml:6: there is no stack 'odl'"),
        ("{stack: old, pakages: app}", "demo", None, "Did you mean 'packages'"),
        ("{stack: old, packages: ['app >=>1']}", "demo", None, "channel.yaml:6: 'app >=>1' is not"),
        ("{stack: old, packages: app, glibc: el8}", "demo", None, "environments.demo.glibc"),
        ("{stack: old, packages: app, version: '1\")os.exit('}", "demo", None, "environments.demo.version"),
    ],
)
def test_mistakes_are_named(tmp_path, environment, name, platform, said):
    with pytest.raises(InputError) as refusal:
        project_with(tmp_path, [make_package(tmp_path)], environment)
        target_of(load_project(tmp_path), name, platform)
    assert said in f"{refusal.value.message} {refusal.value.advice}"


def test_the_stock_environments_take_their_nodes_from_their_stacks():
    project = load_project(CHECKOUT)
    assert target_of(project, "pytorch3d").virtual == {"__glibc": "2.17"}
    assert target_of(project, "cuda130").virtual == {"__glibc": "2.28", "__cuda": "13.0"}
    assert target_of(project, "power9").platform.subdir == "linux-ppc64le"


@pytest.mark.parametrize(
    ("channel", "public"),
    [
        ("https://me:secret@host.example/t/abc-123/team/?key=1", "team"),
        ("https://host.example/t/abc-123", "channel"),
        ("/home/me/dist/ourchannel/label/power9", "ourchannel/label/power9"),
        ("conda-forge", "conda-forge"),
    ],
)
def test_a_channels_public_name_holds_no_place_or_secret(channel, public):
    assert public_channel(channel) == public

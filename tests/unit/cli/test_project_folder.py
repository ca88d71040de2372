"""-C, and the project's own channel as the default of the commands that take one."""

import json

import click
import pytest
from packages import make_package
from projects import small_project, write

from channelsmith.cli.main import cli
from channelsmith.cli.tasks import COMMANDS
from channelsmith.util.errors import InputError

# Each command that takes a channel, with the parameter that receives it.
TAKE_A_CHANNEL = {
    "publish a.conda": "to",
    "promote a": "channel",
    "yank a": "channel",
    "patch a --reason why": "channel",
    "prune --keep 1": "channel",
    "verify": "channel",
    "log": "channel",
    "serve": "channel",
    "serve-config nginx": "channel",
    "serve-config systemd": "channel",
    "token add me": "channel",
    "token list": "channel",
    "token revoke me": "channel",
}


def parsed(folder, line):
    """The values that the command would run with."""
    context, words = click.Context(cli, obj=folder), line.split()
    command = cli
    while isinstance(command, click.Group):
        command = command.get_command(context, words.pop(0))
    return command.make_context(command.name, words, context).params


@pytest.mark.parametrize("command", COMMANDS)
def test_a_missing_folder_is_an_error_for_every_command(tmp_path, command):
    with pytest.raises(InputError, match="nowhere: there is no such folder"):
        cli.main(["-C", str(tmp_path / "nowhere"), command], standalone_mode=False)


def test_a_mistyped_folder_stops_a_promotion_and_gets_a_suggestion(channelsmith, tmp_path):
    small_project(tmp_path / "project")
    line = ["-C", "projetc", "promote", "app", "--channel", "ch", "--json"]
    assert json.loads(channelsmith(*line, cwd=tmp_path, expect=2).stdout) == {
        "error": "-C projetc: there is no such folder",
        "advice": "Did you mean 'project'?",
    }


def test_a_file_is_not_a_projects_folder(tmp_path):
    with pytest.raises(InputError, match="this is a file"):
        cli.main(["-C", str(write(tmp_path / "file", "")), "log"], standalone_mode=False)


@pytest.mark.parametrize("line", TAKE_A_CHANNEL)
def test_inside_a_project_the_channel_is_its_own(tmp_path, line):
    (small_project(tmp_path) / "channel/dist/ourchannel").mkdir(parents=True)
    assert str(parsed(tmp_path, line)[TAKE_A_CHANNEL[line]]) == str(tmp_path / "channel/dist/ourchannel")


@pytest.mark.parametrize("line", TAKE_A_CHANNEL)
def test_outside_a_project_the_channel_must_be_named(tmp_path, line):
    with pytest.raises(click.UsageError, match=r"is not a project\. Give .*CHANNEL.*-C DIR"):
        parsed(tmp_path, line)


def test_before_the_first_run_the_advice_is_to_run(tmp_path):
    with pytest.raises(InputError, match="no channel yet") as raised:
        parsed(small_project(tmp_path), "serve")
    assert "'channelsmith run' makes it" in raised.value.advice


def test_a_named_channel_needs_no_readable_project(tmp_path):
    write(tmp_path / "channel/channel.yaml", "name: [")
    assert parsed(tmp_path, "yank a --channel other")["channel"] == "other"
    with pytest.raises(InputError, match=r"channel\.yaml"):
        parsed(tmp_path, "yank a")


def test_a_token_can_be_made_before_the_first_run_and_the_channel_then_takes_packages(channelsmith, tmp_path):
    small_project(tmp_path)
    assert channelsmith("token", "add", "me", cwd=tmp_path).stdout.startswith("cst-")
    channelsmith("publish", make_package(tmp_path), "--label", "staging", cwd=tmp_path)
    events = json.loads(channelsmith("-C", tmp_path, "log", "--json").stdout)["events"]
    assert [event["action"] for event in events] == ["token-add", "publish"]

"""Calls functions as other users of this machine, with umask 077."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from integration.channel import workers
from packages import make_package

from channelsmith.channel.publish import publish
from channelsmith.channel.tokens import TokenChecker, add_token
from channelsmith.channel.verify import verify
from channelsmith.util.errors import ChannelsmithError

PUBLISHERS = 61000


@dataclass(frozen=True)
class User:
    uid: int
    groups: tuple[int, ...] = ()

    def runs(self, function, *arguments, **options):
        """The function's result, or the text of its refusal."""
        ours, theirs = workers.FORKS.Pipe()
        assert workers.exit_code_of(_as_user, self, theirs, function, arguments, options) == 0
        return ours.recv()


ROOT, ALICE, BOB, READER = User(0), User(61001, (PUBLISHERS,)), User(61002, (PUBLISHERS,)), User(61003)


def _as_user(user, answer, function, arguments, options):
    # Python may be installed where other users cannot read it, so all that loads late is loaded first.
    with tempfile.TemporaryDirectory() as folder:
        publish([make_package(Path(folder))], channel := Path(folder, "rehearsal"))
        add_token(channel, "rehearsal", "read")
        (channel / "noarch").chmod(0o700)
        verify(channel)
    os.setgroups(user.groups)
    os.setgid(user.uid)
    os.setuid(user.uid)
    os.umask(0o077)
    try:
        answer.send(function(*arguments, **options))
    except ChannelsmithError as error:
        answer.send(error.message)


def is_active(channel, token):
    return bool(TokenChecker(channel).active(token))

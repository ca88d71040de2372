"""Publishers to be killed or starved, in processes forked warm so that a kill lands in the work itself."""

import errno
import multiprocessing
import os
import resource
import signal
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

from unit.channel.support import FORMS, FixedPolicy, check_file, read_form

from channelsmith.channel.promote import promote
from channelsmith.channel.prune import prune
from channelsmith.channel.publish import publish
from channelsmith.util.errors import ChannelsmithError

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    ["pytest", *(f"channelsmith.channel.{name}" for name in ("promote", "prune", "publish"))]
)
NO_ROOM = 28

_CHANGES = ("os.rename", "os.mkdir", "os.remove", "os.rmdir", "os.link", "os.utime")
_NEED_ROOM = ("open", "os.mkdir", "os.link", "os.rename")


def start(work, *arguments):
    process = FORKS.Process(target=work, args=arguments)
    process.start()
    return process


def exit_code_of(work, *arguments):
    process = start(work, *arguments)
    process.join(120)
    return process.exitcode


def publish_each(packages, channel):
    for package in packages:
        publish([package], channel)


def when_ready(work, packages, channel, ready):
    ready.send(True)
    work(packages, channel)
    ready.send(True)


def promote_all(packages, channel):
    promote(channel, [package.name for package in packages], FixedPolicy())


def publish_all(packages, channel):
    publish(packages, channel)


def prune_all(packages, channel):
    prune(channel, keep=1, dry_run=False)


def with_fault(fault, step, work, packages, channel):
    """Die just before the step-th change to the channel's folder, or find the disk full from there on."""
    steps = 0

    def count(event, arguments):
        nonlocal steps
        is_change = event in _CHANGES or (event == "open" and arguments[2] & os.O_CREAT)
        if not is_change or str(channel) not in str(arguments) or "lock" in Path(str(arguments[0])).name:
            return
        steps += 1
        if steps > step and fault == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        if steps > step and event in _NEED_ROOM:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    sys.addaudithook(count)
    _expecting_no_room(work, packages, channel)


def with_file_size_limit(limit, packages, channel):
    """The kernel itself stops a write part-way."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
    _expecting_no_room(publish_all, packages, channel)


def _expecting_no_room(work, packages, channel):
    try:
        work(packages, channel)
    except ChannelsmithError as error:
        assert "no room to write" in error.message
        sys.exit(NO_ROOM)


@contextmanager
def reading_all_the_while(get, places=("linux-64", "noarch"), may_go=()):
    """A client that reads every form over and over.

    A package that it has once seen may never be gone, unless it is in `may_go`. Even then, an index may name
    it only while its file is there.
    """
    stop, faults, rounds = threading.Event(), [], []

    def read():
        seen = {(place, form): {} for place in places for form in FORMS}
        try:
            while not stop.is_set():
                for (place, form), known in seen.items():
                    records = read_form(get, place, form)
                    lost = [file for file in known if known[file] != records.get(file) and file not in may_go]
                    assert not lost, f"{place}/{form} lost {lost}"
                    for file in records.keys() - known.keys():
                        if file not in may_go:
                            check_file(get, place, file, records[file])
                    for file in [file for file in records if file in may_go]:
                        if get(f"{place}/{file}") is None:
                            assert file not in read_form(get, place, form), f"{form} names the deleted {file}"
                    known.update(records)
                rounds.append(True)
        except Exception as fault:
            faults.append(fault)

    reader = threading.Thread(target=read)
    reader.start()
    try:
        yield rounds
    finally:
        stop.set()
        reader.join()
    if faults:
        raise faults[0]
    assert rounds, "the reader never got to read"

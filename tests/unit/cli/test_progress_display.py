"""What a running command shows on a terminal and in a log, and what --verbose adds."""

import fcntl
import json
import logging
import os
import pty
import re
import struct
import subprocess
import sys
import termios
from contextlib import suppress

import pytest

from channelsmith.util.progress import about, log, report_log_file, running_steps, step

TOKEN = f"cst-{'a1' * 24}"
# The real command line, around jobs that report as builds do and then wait for a line on standard input.
PROGRAM = f"""
import sys, threading
from pathlib import Path
from channelsmith.builder.engine import EngineProgress
from channelsmith.cli import build
from channelsmith.cli.main import main
from channelsmith.pipeline.results import BuildResult
from channelsmith.util.process import fresh_log, run_logged
from channelsmith.util.progress import about, step

def job(name, count):
    with about(name), step(f"Building {{name}} [cpu]"):
        script = f"echo '[{{count}}/9] c++ a.cpp'; echo 'GET https://host.invalid/t/{TOKEN}/ch'"
        run_logged(["/bin/sh", "-c", script], fresh_log(Path(name)), env={{}}, on_line=EngineProgress().read)
        seen.wait()

def build_project(folder, recipes, **options):
    threads = [threading.Thread(target=job, args=(name, n), daemon=True) for n, name in enumerate(recipes, 3)]
    for thread in threads:
        thread.start()
    sys.stdin.readline()
    seen.set()
    for thread in threads:
        thread.join()
    return BuildResult(jobs=[], not_built=[])

seen = threading.Event()
build.build_project = build_project
main()
"""
ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


def watch(folder, arguments, until=(), *, terminal=False, program=("-c", PROGRAM), **env):
    """The command's stdout and stderr. It is let go on once each pattern of `until` has been seen."""
    reader, writer = pty.openpty() if terminal else os.pipe()
    if terminal:
        fcntl.ioctl(writer, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    env = os.environ | {"TERM": "xterm", "CHANNELSMITH_PROGRESS_INTERVAL": "0.2"} | env
    command = ["timeout", "60", sys.executable, *program, *arguments]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": writer}
    with subprocess.Popen(command, cwd=folder, env=env, **pipes) as child:
        os.close(writer)
        shown = b""
        # A terminal reports its end as an error.
        with os.fdopen(reader, "rb", buffering=0) as stream, suppress(OSError):
            while True:
                text = ESCAPE.sub("", shown.decode(errors="replace"))
                if all(re.search(pattern, text) for pattern in until):
                    child.stdin.close()
                if not (chunk := stream.read(2**16)):
                    break
                shown += chunk
        assert child.wait() == 0, shown.decode()
        return child.stdout.read().decode(), shown.decode()


def test_a_terminal_shows_each_job_with_its_step_files_and_a_clock_that_runs(tmp_path):
    rows = [
        rf"Building {name} \[cpu\] +compiling {count}/9 files 0:00:0[1-9]"
        for name, count in (("fcos", 3), ("knn", 4))
    ]
    stdout, shown = watch(tmp_path, ["build", "fcos", "knn", "--json"], rows, terminal=True)
    assert json.loads(stdout) == {"jobs": [], "not_built": []}
    assert "  fcos: log: fcos" in shown
    assert "fcos: compiled" not in shown and "still running" not in shown
    hide_cursor, show_cursor = "\x1b[?25l", "\x1b[?25h"
    assert shown.rindex(show_cursor) > shown.rindex(hide_cursor)


@pytest.mark.parametrize("where", [{}, {"terminal": True, "TERM": "dumb"}], ids=["pipe", "dumb terminal"])
def test_a_log_gets_a_line_for_each_silent_job_again_and_again(tmp_path, where):
    lines = [
        rf"(?s)(still running after 0:00:\d\d: Building {name} \[cpu\], compiling, {count}/9 files.*){{2}}"
        for name, count in (("fcos", 3), ("knn", 4))
    ]
    stdout, shown = watch(tmp_path, ["build", "fcos", "knn", "--json"], lines, **where)
    assert json.loads(stdout) == {"jobs": [], "not_built": []}
    assert "\x1b" not in shown and "c++ a.cpp" not in shown
    assert shown.index("knn: log: knn") < shown.index("knn: compiled 4/9")


def test_work_that_has_no_step_is_not_silent_either(tmp_path):
    watch(tmp_path, ["build"], [r"still running after 0:00:\d\d: channelsmith build\n"])


@pytest.mark.parametrize("arguments", [["--verbose", "build", "fcos"], ["build", "fcos", "--verbose"]])
def test_verbose_shows_a_programs_output_without_its_secrets(tmp_path, arguments):
    stdout, shown = watch(tmp_path, [*arguments, "--json"])
    assert "  fcos: | [3/9] c++ a.cpp\n" in shown and "/t/<token>/ch" in shown
    assert TOKEN not in shown and json.loads(stdout)


def test_a_quick_command_does_not_load_the_live_display(tmp_path):
    program = ("-X", "importtime", "-m", "channelsmith")
    _, shown = watch(tmp_path, ["token", "list", "--help"], terminal=True, program=program)
    assert " click" in shown and " rich" not in shown


@pytest.mark.parametrize("value", ["0", "soon", "-1", "nan"])
def test_a_bad_interval_is_refused(channelsmith, value):
    said = channelsmith("explain", "-", env={"CHANNELSMITH_PROGRESS_INTERVAL": value}, input="", expect=2)
    assert f"CHANNELSMITH_PROGRESS_INTERVAL is '{value}'" in said.stderr


def test_a_workers_messages_move_the_step_and_only_the_local_log_is_named(caplog):
    with caplog.at_level(logging.INFO, log.name), about("fcos"), step("Building fcos"):
        report_log_file("here.log")
        for line in ("log: there.log", "compiling", "compiled 2/7"):
            log.info("  %s", line)
        assert [(each.phase, each.compiled) for each in running_steps()] == [("compiling", "2/7")]
    assert [text for text in caplog.messages if "log:" in text] == ["  fcos: log: here.log"]


def test_a_step_that_fails_is_no_longer_listed():
    with step("Building"):
        with pytest.raises(ValueError), step("Installing a tool"):
            assert [each.title for each in running_steps()] == ["Installing a tool"]
            raise ValueError
        assert [each.title for each in running_steps()] == ["Building"]
    assert running_steps() == []

"""Running programs into a log file."""

import os
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from channelsmith.redact import redact

GRACE_SECONDS = 5


def run_logged(
    command: Sequence[str | Path],
    log_file: Path,
    *,
    env: Mapping[str, str],
    cwd: Path | None = None,
    on_line: Callable[[str], None] | None = None,
) -> int:
    """Append the program's redacted output to `log_file`. If we are interrupted, its children end too."""
    log_file.parent.mkdir(parents=True, exist_ok=True)
    with (
        log_file.open("a", encoding="utf-8", buffering=1) as log,
        subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=env,
            cwd=cwd,
            encoding="utf-8",
            errors="replace",
            process_group=0,
        ) as child,
    ):
        try:
            for line in child.stdout or ():
                log.write(redact(line))
                if on_line:
                    on_line(line)
            return child.wait()
        except BaseException:
            _end_group(child)
            raise


def _end_group(child: "subprocess.Popen[str]") -> None:
    with suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            child.wait(GRACE_SECONDS)
        os.killpg(child.pid, signal.SIGKILL)


def fresh_log(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("")
    return path


def last_lines(log_file: Path, count: int = 15) -> str:
    with log_file.open("rb") as stream:
        stream.seek(max(0, log_file.stat().st_size - 2**16))
        lines = stream.read().decode(errors="replace").splitlines()
    return "\n".join([line[:300] for line in lines if line.strip()][-count:])

import bz2
import gzip
import io
import json
import lzma
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from channelsmith.diagnose.explain import explain_log, explain_stream, explain_text, reader
from channelsmith.util.errors import InputError

LINES = [
    "building 'ops._C' extension",
    "sum.cu(9): error: no instance of overloaded function 'atomicAdd' matches the argument list",
    "      argument types are: (c10::Half *, c10::Half)",
    "ninja: build stopped: subcommand failed.",
]
LOG = "\n".join(LINES) + "\n"
CAUSE = "nms.cu:5:10: fatal error: THC/THC.h: No such file or directory\n"


def prefixed(prefix):
    return "".join(f"{prefix}{line}\n" for line in LINES).encode()


def explain_bytes(data):
    return explain_stream(io.BytesIO(data), "log")


FORMS = {
    "crlf": LOG.replace("\n", "\r\n").encode(),
    "cr": LOG.replace("\n", "\r").encode(),
    "no last newline": LOG.strip().encode(),
    "colours": LOG.replace("error:", "\x1b[01;31m\x1b[Kerror:\x1b[m\x1b[K").encode(),
    **{name: LOG.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")},
    "gzip": gzip.compress(LOG.encode()),
    "gzip of utf-16": gzip.compress(LOG.replace("\n", "\r\n").encode("utf-16")),
    "xz": lzma.compress(LOG.encode()),
    "bzip2": bz2.compress(LOG.encode()),
    "github": prefixed("2031-05-06T07:08:09.1234567Z "),
    "github cli": prefixed("build\tRun pip\t2031-05-06T07:08:09.1234567Z "),
    "jenkins": prefixed("[2031-05-06T07:08:09.123Z] "),
    "docker": prefixed("#12 34.56 "),
    "pip": prefixed("      "),
    "rattler-build": prefixed(" │ │ "),
    "launcher": prefixed("[rank0]: "),
    "quoted reply": prefixed("> "),
}


@pytest.mark.parametrize("form", FORMS)
def test_form_of_the_log_changes_nothing(form):
    expected = explain_text(LOG)
    assert [finding.id for finding in expected.findings] == ["half-atomic-missing"]
    assert explain_bytes(FORMS[form]) == expected


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_curly_quotes(encoding):
    log = "a.cpp:1:1: error: \u2018AT_CHECK\u2019 was not declared in this scope"
    (finding,) = explain_bytes(log.encode(encoding)).findings
    assert finding.id == "at-check-removed"
    assert finding.cause.endswith(log)


@given(st.integers(min_value=95, max_value=400))
def test_block_edges_change_nothing(size):
    log = "padding\n" * 30 + LOG
    expected = explain_text(log)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reader, "BLOCK_BYTES", size)
        assert explain_text(log) == expected


@given(st.lists(st.sampled_from([*LOG.split(), "{", "}", "[[", "\n", "\0", "\x1b[", "undefined symbol: _Z"])))
def test_any_text_is_read(words):
    assert len(explain_text("starting the build\n" * 9 + " ".join(words)).findings) <= 3


def test_cause_inside_a_very_long_line():
    (finding,) = explain_text("nvcc " + "-I/some/folder " * 20_000 + CAUSE).findings
    assert finding.id == "thc-removed"
    assert finding.cause.endswith(CAUSE.strip())


def word(number):
    return "".join(chr(ord("a") + int(digit)) for digit in str(number))


def test_cause_after_a_flood_of_distinct_errors(caplog):
    flood = "".join(f"a.cpp:1:1: error: stray {word(number)} {'x' * 150}\n" for number in range(6000))
    result = explain_text(flood + CAUSE)
    assert [finding.id for finding in result.findings] == ["thc-removed"]
    assert "very many distinct errors" in caplog.text


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"\x7fELF\2\1\1", "not a text log"),
        (bytes(range(256)), "not a text log"),
        (FORMS["gzip"][:20], "cannot read"),
    ],
)
def test_what_is_not_a_log_is_refused(data, message):
    with pytest.raises(InputError, match=message):
        explain_bytes(data)


def test_log_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "log").open("wb") as stream:
        stream.truncate(reader.MAX_LOG_BYTES + 1)
    with pytest.raises(InputError, match="limit of 4 GiB"):
        explain_log(tmp_path / "log")


def test_command(channelsmith, tmp_path):
    (finding,) = json.loads(channelsmith("explain", "-", "--json", input=LOG, expect=1).stdout)["findings"]
    assert list(finding) == ["id", "severity", "cause", "fix"]
    unknown = channelsmith("explain", "-", input="ValueError: odd\n").stdout
    assert "No rule fits" in unknown
    assert "Line 1: ValueError: odd" in unknown
    assert "shows no error" in channelsmith("explain", "-", input="").stdout
    assert "cannot read" in channelsmith("explain", tmp_path, expect=2).stderr


@pytest.mark.full
def test_500_mb_in_200_mb_of_memory(tmp_path):
    log = tmp_path / "log"
    with log.open("w") as stream:
        for part in range(500):
            lines = (
                f"{word(part)}/{word(n)}.cpp:1:1: warning: cannot inline {'x' * 60}\n" for n in range(10_500)
            )
            stream.write("".join(lines) + (CAUSE if part == 400 else ""))
    assert log.stat().st_size > 500 * 10**6
    # ru_maxrss would count the memory of the process that forked this one.
    script = (
        "import sys, pathlib; from channelsmith.explain import explain_log;"
        "print(explain_log(pathlib.Path(sys.argv[1])).findings[0].id,"
        "open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    found, peak_kib = subprocess.check_output([sys.executable, "-c", script, log], text=True).split()
    log.unlink()
    assert found == "thc-removed"
    assert int(peak_kib) * 1024 < 200 * 10**6

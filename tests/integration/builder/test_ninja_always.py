"""A setup.py that compiles one file or one module at a time, with real setuptools, ninja and GCC."""

import ctypes
import os
import subprocess

import pytest
from projects import edit, write

from channelsmith.conda.tools import tool_environment
from channelsmith.project import builtin

# The first is the newest for Python 3.8; the second runs programs through another method.
SETUPTOOLS = ("75.3", "84")

SETUP = """
from setuptools import Extension, setup
from ninja_always import compile_with_ninja

compile_with_ninja()
flags = ["-isystem", "my headers", '-DWORDS="$HOME `id`: it\\'s"']
setup(name="words", ext_modules=[Extension("words", ["a.c", "b.c"], extra_compile_args=flags)])
"""
# Each compile waits for the other to begin, so the build fails if they take turns.
MEETING = """
#!/bin/bash
if [[ " $* " == *" -c "* ]]; then
    touch "began.$$"
    for _ in $(seq 600); do
        began=(began.*)
        [ ${{#began[@]}} -ge 2 ] && exec {gcc} "$@"
        sleep 0.1
    done
    exit 1
fi
exec {gcc} "$@"
"""


@pytest.fixture(params=SETUPTOOLS)
def python(request, tmp_path):
    needs = ("python 3.12.*", f"setuptools {request.param}.*", "ninja")
    tools = tool_environment(f"setuptools-{request.param}", needs) / "bin"
    gcc = tool_environment("gcc-12", ("gxx_impl_linux-64 12.*",)) / "bin/x86_64-conda-linux-gnu-gcc"
    write(tmp_path / "cc", MEETING.format(gcc=gcc)).chmod(0o755)
    write(tmp_path / "setup.py", SETUP)
    write(tmp_path / "my headers/words.h", "const char* words(void);\n")
    # `class` is a name in C, and none in C++.
    write(tmp_path / "a.c", "const char* words(void) { const char* class = WORDS; return class; }\n")
    write(tmp_path / "b.c", "#include <words.h>\nconst char* again(void) { return words(); }\n")
    env = {
        "PATH": f"{tools}:{os.environ['PATH']}",
        "PYTHONPATH": str(builtin.LOGIC / "extension"),
        "PYTHONDONTWRITEBYTECODE": "1",
        "CC": str(tmp_path / "cc"),
        "MAX_JOBS": "2",
    }
    return lambda *arguments: subprocess.run(
        [tools / "python", *arguments], cwd=tmp_path, env=env, capture_output=True, text=True
    )


def test_its_files_compile_side_by_side_with_their_own_commands(python, tmp_path):
    built = python("setup.py", "build_ext", "--inplace")
    assert built.returncode == 0, built.stdout + built.stderr
    assert "\n[2/2] " in "\n" + built.stdout
    (module,) = tmp_path.glob("words.*.so")
    again = ctypes.CDLL(module).again
    again.restype = ctypes.c_char_p
    assert again() == b"$HOME `id`: it's"


def test_a_failed_compile_fails_the_build_unless_the_extension_is_optional(python, tmp_path):
    edit(tmp_path / "b.c", "words()", "absent")
    failed = python("setup.py", "build_ext", "--inplace")
    assert failed.returncode == 1 and "Traceback" not in failed.stderr
    assert "b.c:2:" in failed.stdout
    edit(tmp_path / "setup.py", "=flags", "=flags, optional=True")
    assert python("setup.py", "build_ext", "--inplace").returncode == 0
    assert not list(tmp_path.glob("words.*.so"))


MODULES = """
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from parallel_modules import build_modules_side_by_side

build_modules_side_by_side()
# The second needs the first, and both have one file in common.
first = Extension("libfirst", ["name.c"], define_macros=[("NAME", "first")])
second = Extension("second", ["name.c"], define_macros=[("NAME", "second")], library_dirs=["out"])
second.libraries = [":libfirst.cpython-312-x86_64-linux-gnu.so"]
setup(name="two", ext_modules=[first, second], cmdclass={"build_ext": build_ext})
"""
NOTING = """
class build_ext(build_ext):
    built = []

    def build_extension(self, extension):
        super().build_extension(extension)
        self.built.append(extension.name)
        print("so far:", self.built)

build_modules_side_by_side()
"""


@pytest.fixture
def modules(python, tmp_path):
    write(tmp_path / "setup.py", MODULES)
    write(tmp_path / "name.c", "int NAME(void) { return 1; }\n")
    return lambda: python("setup.py", "build_ext", "--build-lib", "out")


def test_modules_compile_side_by_side_and_link_in_their_order(modules, tmp_path):
    built = modules()
    assert built.returncode == 0, built.stdout + built.stderr
    (first,), (second,) = tmp_path.glob("out/libfirst.*.so"), tmp_path.glob("out/second.*.so")
    assert b"\0first\0" in first.read_bytes() and b"\0second\0" not in first.read_bytes()
    assert b"\0second\0" in second.read_bytes()


def test_a_module_that_fails_beside_others_fails_the_build_unless_it_is_optional(modules, tmp_path):
    edit(tmp_path / "setup.py", '"second")]', '"2nd")]')
    failed = modules()
    assert failed.returncode == 1 and "name.c:1:" in failed.stderr and "Traceback" not in failed.stderr
    edit(tmp_path / "setup.py", "library_dirs", "optional=True, library_dirs")
    assert modules().returncode == 0
    assert [path.name.partition(".")[0] for path in tmp_path.glob("out/*.so")] == ["libfirst"]


def test_a_setup_with_its_own_way_to_build_a_module_keeps_one_process(modules, tmp_path):
    edit(tmp_path / "setup.py", "build_modules_side_by_side()\n", NOTING)
    (tmp_path / "began.before").touch()
    assert "so far: ['libfirst', 'second']" in modules().stdout

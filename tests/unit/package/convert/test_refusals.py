import bz2
import gzip
import io
import json
import lzma
import pickle
import struct
import tarfile
import zipfile

import pytest
import zstandard
from crafted import edit, elf_header, member
from packages import make_package

from channelsmith.conda.platforms import platform_named
from channelsmith.package.convert import NotPortableError, convert_package, machine_code

POWER = platform_named("linux-ppc64le")
ELF = elf_header()


def zipped(data, name="inner"):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as nested:
        nested.writestr(name, data)
    return buffer.getvalue()


def tarred(data):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as nested:
        nested.addfile(member("inner", data=data)[0], io.BytesIO(data))
    return buffer.getvalue()


WRAPPERS = {
    "wheel": zipped,
    "tar": tarred,
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "lzma": lambda data: lzma.compress(data, lzma.FORMAT_ALONE),
    "zstd": zstandard.compress,
    "zipapp": lambda data: b"#!/usr/bin/env python3\n" + zipped(data),
    "wheel in tar.gz": lambda data: gzip.compress(tarred(zipped(data))),
    "pickle": pickle.dumps,
    "across chunks": lambda data: b"x" * (2**20 - 10) + data,
}


def refusal(folder, package=None, **options):
    with pytest.raises(NotPortableError) as caught:
        convert_package(package or make_package(folder, **options), POWER, folder / "out")
    assert not (folder / "out").exists()
    assert caught.value.advice
    return caught.value.message


def converts(folder, **options):
    return convert_package(make_package(folder, **options), POWER, folder / "out").is_file()


@pytest.mark.parametrize(
    ("kind", "data"),
    [
        ("ELF", ELF),
        ("ELF", elf_header(21, ">")),
        ("cubin", elf_header(190)),
        ("fatbin", b"\x50\xed\x55\xba\x01\x00\x10\x00" + bytes(8)),
        ("ar archive", b"!<arch>\n"),
        ("Mach-O", b"\xcf\xfa\xed\xfe" + bytes(28)),
        ("Mach-O", b"\xca\xfe\xba\xbe\0\0\0\2" + bytes(40)),
        ("PE", b"MZ".ljust(60, b"\0") + struct.pack("<I", 64) + b"PE\0\0"),
        ("COFF", b"\x64\x86" + bytes(18) + b".text"),
        ("LLVM bitcode", b"BC\xc0\xde"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_machine_code_is_found_under_any_name(tmp_path, kind, data):
    assert f"share/notes.txt is machine code ({kind})" in refusal(tmp_path, files={"share/notes.txt": data})


def test_look_alikes_are_converted(tmp_path):
    files = {
        "lib/libdemo.so": b"INPUT(libdemo.so.1)",
        "share/Demo.class": b"\xca\xfe\xba\xbe\0\0\0\x34" + bytes(40),
        "share/MZ.txt": b"MZ is Mozambique. " * 20,
        "share/BZh.txt": b"BZh9 is how bzip2 starts",
        "share/parser.pyc": b"magic = \x7fELF and more text after it, as a parser has",
        "include/arch/x86_64/atomic.h": b"",
    }
    assert converts(tmp_path, files=files)


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_nested_files_are_searched(tmp_path, wrapper):
    wrap = WRAPPERS[wrapper]
    message = refusal(tmp_path, files={"share/data": wrap(ELF)})
    assert "share/data" in message and "(ELF)" in message
    assert converts(tmp_path, files={"share/data": wrap(b"plain text")})


def test_the_nested_member_is_named(tmp_path):
    files = {"share/a.tar.gz": gzip.compress(tarred(zipped(ELF, "demo/_C.dat")))}
    assert "share/a.tar.gz!inner!demo/_C.dat is machine code" in refusal(tmp_path, files=files)


def test_nesting_is_followed_to_the_limit_and_refused_past_it(tmp_path):
    data = b"text"
    for _ in range(machine_code.MAX_DEPTH):
        data = zipped(data)
    assert converts(tmp_path / "fits", files={"a": data})
    assert "more than 8 layers" in refusal(tmp_path, files={"a": zipped(data)})


@pytest.mark.parametrize("wrap", [zipped, gzip.compress])
def test_a_decompression_bomb_is_refused(tmp_path, monkeypatch, wrap):
    monkeypatch.setattr(machine_code, "MAX_NESTED_BYTES", 2**20)
    assert "unpack to more than" in refusal(tmp_path, files={"a": wrap(bytes(2**21))})


@pytest.mark.parametrize(
    "data",
    [zipped(b"text")[:-9], gzip.compress(b"text")[:-5], tarred(b"text" * 500)[:900], b"7z\xbc\xaf\x27\x1c"],
    ids=["zip", "gzip", "tar", "7z"],
)
def test_what_cannot_be_opened_is_not_assumed_clean(tmp_path, data):
    assert "share/a cannot be searched" in refusal(tmp_path, files={"share/a": data})


@pytest.mark.parametrize(
    "spec",
    [
        "mkl >=2023",
        "intel-openmp",
        "libblas * *mkl",
        "_x86_64-microarch-level >=3",
        "__archspec 1 x86_64_v3",
        "sysroot_linux-64 2.17.*",
        "conda-forge/linux-64::zlib",
        "__osx >=11",
    ],
)
def test_a_dependency_of_the_old_platform_is_refused(tmp_path, spec):
    assert f"depends on '{spec}'" in refusal(tmp_path, depends=["python", spec])


def test_portable_dependencies_pass(tmp_path):
    depends = ["__glibc >=2.17", "__cuda", "__archspec 1.*", "libblas * *openblas", "mkdocs", "intelhex"]
    assert converts(tmp_path, depends=depends, constrains=["mkl <2025", "cuda-cccl_linux-64 <0a0"])


def test_exported_dependencies_count(tmp_path):
    exports = json.dumps({"weak": ["mkl"]}).encode()
    package = edit(make_package(tmp_path), member("info/run_exports.json", data=exports))
    assert "'mkl'" in refusal(tmp_path, package)


@pytest.mark.parametrize("path", ["targets/x86_64-linux/include/a.h", "include/x86_64-linux-gnu/a.h"])
def test_a_folder_of_the_old_platform_is_refused(tmp_path, path):
    assert f"{path} names linux-64" in refusal(tmp_path, files={path: b""})


@pytest.mark.parametrize(("subdir", "why"), [("noarch", "it is noarch"), ("win-64", "laid out differently")])
def test_some_subdirs_are_never_converted(tmp_path, subdir, why):
    assert why in refusal(tmp_path, subdir=subdir)


def test_possible_problems_are_logged_as_warnings(tmp_path, caplog):
    recipe = member("info/recipe/meta.yaml.template", data=b"run:\n  - nasm  # [x86_64]\n  - m4  # [unix]\n")
    package = make_package(tmp_path, depends=["zlib 1.3.1 hb9d3cd8_2", "six 1.17.0 pyhd8ed1ab_0"])
    convert_package(edit(package, recipe), POWER, tmp_path / "out")
    selectors, pin = caplog.messages
    assert "selects on x86_64," in selectors
    assert pin.endswith("zlib 1.3.1 hb9d3cd8_2")

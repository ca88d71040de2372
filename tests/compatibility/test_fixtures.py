"""The fixtures say nothing of the machine that wrote them, however deep in an archive."""

import bz2
import io
import lzma
import re
import tarfile
import zipfile

import zstandard
from compatibility.release import FIXTURES

# The stock recipes name their home pages, and the SBOM names its schema. None of these is a registry.
ALLOWED_HOSTS = {
    *("cyclonedx.org", "developer.nvidia.com", "github.com"),
    *("numpy.org", "pytorch.org", "www.python.org"),
}


def layers(data):
    """The bytes, and those of every archive inside them."""
    yield data
    if data.startswith(b"\xfd7zXZ"):
        inner = [lzma.decompress(data)]
    elif data.startswith(b"BZh"):
        inner = [bz2.decompress(data)]
    elif data.startswith(b"\x28\xb5\x2f\xfd"):
        inner = [zstandard.ZstdDecompressor().stream_reader(data).read()]
    elif data.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(data))
        inner = list(map(archive.read, archive.namelist()))
    elif data[257:262] == b"ustar":
        with tarfile.open(fileobj=io.BytesIO(data)) as archive:
            inner = [archive.extractfile(member).read() for member in archive if member.isfile()]
    else:
        inner = []
    for each in inner:
        yield from layers(each)


def test_no_fixture_names_a_registry_or_a_machine():
    everything = b"\n".join(layer for path in FIXTURES.iterdir() for layer in layers(path.read_bytes()))
    text = everything.decode(errors="replace")
    assert "conda adds pip" in text and "info/recipe/meta.yaml" in text, "the archives were opened"
    assert set(re.findall(r"https?://([\w.-]+)", text)) <= ALLOWED_HOSTS
    assert re.findall(r"(?<![\w}.])/(?:home|root|tmp|work|Users)/\S*", text) == []
    assert set(re.findall(r'"(?:who|host|created_by|revoked_by)": ?"([^"]*)"', text)) == {
        "admin@build-host",
        "build-host",
    }

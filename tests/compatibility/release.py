"""The fixtures that release b39f113 wrote. write_fixtures.py makes them."""

import json
import tarfile
from pathlib import Path

FIXTURES = Path(__file__).parent / "fixtures" / "b39f113"


def recorded(name):
    return json.loads((FIXTURES / name).read_text())


def unpack(name, folder):
    with tarfile.open(FIXTURES / name) as archive:
        archive.extractall(folder, filter="tar")
    return folder

"""An archive's signed manifest, which lists every file with its hash and position."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError, model_validator

from channelsmith.channel.layout import CATALOG_KEY, LABEL, PACKAGE_FILE, PRIVATE, SHA256, SUBDIR
from channelsmith.conda.mirror_layout import MANIFEST_FILE, PLAIN_FOLDERS
from channelsmith.util.errors import InputError
from channelsmith.util.files import read_text, refuse_later_format

FORMAT = 1
MAX_MANIFEST_BYTES = 16 * 2**20
MAX_PARTS = 999

Kind = Literal["package", "catalog", "evidence", "plain"]
Digest = Annotated[str, Field(pattern=rf"^{SHA256.pattern}$")]
Size = Annotated[int, Field(ge=0, lt=2**50)]

# No part of a plain path starts with a dot, so none leads upwards or into a private folder.
PLAIN_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.+~%!-]{0,219}")
_PLAIN = re.compile(rf"(?:{'|'.join(PLAIN_FOLDERS)})(?:/{PLAIN_NAME.pattern}){{1,2}}")
_IN_CHANNEL: dict[Kind, re.Pattern[str]] = {
    "package": re.compile(rf"(?:{SUBDIR.pattern})/{PACKAGE_FILE.pattern}"),
    "catalog": re.compile(re.escape(CATALOG_KEY)),
    "evidence": re.compile(rf"{re.escape(PRIVATE)}/evidence/{SHA256.pattern}\.json"),
}


def is_channel_name(name: str) -> bool:
    return bool(LABEL.fullmatch(name)) and name not in (*PLAIN_FOLDERS, MANIFEST_FILE, "t", "health")


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Stamp(_Strict):
    """Names one export."""

    id: Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]
    created: AwareDatetime

    def __str__(self) -> str:
        return f"{self.id} of {self.created:%Y-%m-%d %H:%M %Z}"


class Item(_Strict):
    """One file, by its path in the mirror. It has no `offset` in the body if the base holds its bytes."""

    path: str
    sha256: Digest
    size: Size
    offset: Size | None = None

    @property
    def channel(self) -> str:
        return self.path.partition("/")[0]

    @property
    def key(self) -> str:
        return self.path.partition("/")[2]

    @property
    def kind(self) -> Kind:
        if _PLAIN.fullmatch(self.path):
            return "plain"
        for kind, pattern in _IN_CHANNEL.items():
            if is_channel_name(self.channel) and pattern.fullmatch(self.key):
                return kind
        raise ValueError(f"{self.path!r} is no place in a mirror")


class Manifest(_Strict):
    """An archive's contents. The body is all after the signature; a part's hash covers its share of it."""

    format: int = FORMAT
    key: Digest
    export: Stamp
    base: Stamp | None
    environments: list[str]
    # Ours, and then those that it depends on, in order of priority.
    channels: Annotated[list[str], Field(min_length=1)]
    body_size: Size
    part_size: Annotated[int, Field(gt=0)] | None
    parts: Annotated[list[Digest], Field(min_length=1, max_length=MAX_PARTS)]
    items: list[Item]

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if sorted(item.channel for item in self.of_kind("catalog")) != sorted(self.channels):
            raise ValueError("its channels and its catalogs differ")
        if unlisted := {item.channel for item in self.items if item.kind != "plain"} - set(self.channels):
            raise ValueError(f"it has files of the unlisted channel {min(unlisted)}")
        paths = Counter(item.path for item in self.items)
        if twice := [path for path, n in paths.items() if n > 1 or path.rpartition("/")[0] in paths]:
            raise ValueError(f"{twice[0]} clashes with another path")
        end = 0
        for item in self.carried:
            assert item.offset is not None
            if item.offset < end or (end := item.offset + item.size) > self.body_size:
                raise ValueError(f"{item.path} overlaps another file, or the archive's end")
        if self.base is None and len(self.carried) < len(self.items):
            raise ValueError("it leaves files out, but has no base")
        return self

    @property
    def carried(self) -> list[Item]:
        """The items whose bytes are in this archive, and not in its base."""
        return [item for item in self.items if item.offset is not None]

    def of_kind(self, kind: Kind) -> list[Item]:
        return [item for item in self.items if item.kind == kind]

    def to_bytes(self) -> bytes:
        """JSON with one file per line, so that grep can find a hash where channelsmith is not installed."""
        head = self.model_dump(mode="json", exclude={"items"})
        fields = "".join(f' "{name}": {json.dumps(value)},\n' for name, value in head.items())
        items = ",\n".join(f"  {json.dumps(item.model_dump(exclude_none=True))}" for item in self.items)
        return f'{{\n{fields} "items": [\n{items}\n ]\n}}\n'.encode()


def parse_manifest(raw: str | bytes, origin: Path) -> Manifest:
    try:
        document = json.loads(raw)
        refuse_later_format(origin, document["format"], FORMAT)
        return Manifest.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg'].removeprefix('Value error, ')}"
        raise InputError(f"{origin} has no valid manifest: {cause.removeprefix(': ')}") from error
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise InputError(f"{origin} is no mirror's manifest: that is JSON with a 'format' number") from error


def read_manifest(path: Path) -> Manifest:
    return parse_manifest(read_text(path, MAX_MANIFEST_BYTES), path)

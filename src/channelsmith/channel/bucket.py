"""A channel kept in S3-compatible storage.

A bucket has no lock and no rename, so writers rely on conditional puts. Package files go first, replacing
the catalog is the commit, and then the indexes are brought in line with it, by this command or the next.
Files are deleted only after that.
"""

import base64
import hashlib
import os
import random
import shutil
import tempfile
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, cast

from channelsmith.channel import repodata
from channelsmith.channel.catalog import Catalog
from channelsmith.channel.layout import CATALOG_KEY, INDEX_KEY, PRIVATE, evidence_key, key_of
from channelsmith.channel.mistyped import refuse_part_of_bucket
from channelsmith.channel.run_exports import RunExports, read_run_exports
from channelsmith.channel.store import Change, Placement, Store
from channelsmith.package.evidence import Evidence, parse_evidence
from channelsmith.util.errors import ChannelsmithError, InputError
from channelsmith.util.progress import log

try:
    import boto3
    import botocore.session
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError
except ImportError as error:
    raise ChannelsmithError("s3:// channels need boto3", "Install channelsmith[s3].") from error

# The most that S3 takes in one put.
MAX_PACKAGE_BYTES = 5 * 2**30
ATTEMPTS = 60
# Holds the ETag of the last catalog for which every index was written.
_INDEXED_KEY = f"{PRIVATE}/indexed"


class _WriteConflictError(Exception):
    """Another writer changed the object first."""


class _ReadOnlyError(ChannelsmithError):
    pass


class BucketStore(Store):
    def __init__(self, url: str) -> None:
        self.location = url.rstrip("/")
        self._bucket, _, prefix = self.location.removeprefix("s3://").partition("/")
        if not self._bucket or not prefix:
            raise InputError(f"{url} names no channel", "Write it as s3://BUCKET/CHANNEL.")
        self._prefix = f"{prefix}/"
        # So that a change which has to be tried again downloads nothing twice.
        self._run_exports: dict[str, RunExports | None] = {}
        with self._reporting():
            self._client = _new_client()

    def read(self, key: str) -> bytes | None:
        return self._get(key)[0]

    def open(self, key: str) -> IO[bytes] | None:
        with self._reporting():
            found = self._find(self._client.get_object, key)
        return cast(IO[bytes], found["Body"]) if found else None

    def size_of(self, keys: Collection[str]) -> int:
        wanted = set(keys)
        return sum(item["Size"] for key, item in self._objects().items() if key in wanted)

    def _stored_run_exports(self, key: str) -> RunExports | None:
        if key not in self._run_exports and (stream := self.open(key)):
            log.info("Reading the run_exports of %s", key)
            with closing(stream), tempfile.TemporaryDirectory() as folder, self._reporting():
                with (package := Path(folder, key.rpartition("/")[2])).open("wb") as copy:
                    shutil.copyfileobj(stream, copy)
                self._run_exports[key] = read_run_exports(package)
        return self._run_exports.get(key)

    def keys(self) -> Iterator[str]:
        return (key for key in self._etags() if not key.startswith(PRIVATE))

    def stored_sha256(self, key: str, *, trust_cache: bool = False) -> str | None:
        with self._reporting():
            if trust_cache:
                if (head := self._find(self._client.head_object, key)) is None:
                    return None
                if noted := {name.lower(): value for name, value in head["Metadata"].items()}.get("sha256"):
                    return str(noted)
            if (found := self._find(self._client.get_object, key)) is None:
                return None
            digest = hashlib.sha256()
            for chunk in found["Body"].iter_chunks(2**20):
                digest.update(chunk)
            return digest.hexdigest()

    def evidence(self, sha256: str) -> Evidence | None:
        raw = self.read(key := evidence_key(sha256))
        return None if raw is None else parse_evidence(raw, f"{self.location}/{key}", sha256)

    def merge_evidence(self, evidence: Evidence) -> None:
        def attempt() -> None:
            raw, etag = self._get(key := evidence_key(evidence.sha256))
            merged = parse_evidence(raw, f"{self.location}/{key}").merged(evidence) if raw else evidence
            if merged.to_bytes() != raw:
                self._put(key, merged.to_bytes(), **_unchanged_since(etag))

        self._retry_on_conflict(attempt)

    @contextmanager
    def settled(self) -> Iterator[None]:
        etag = self._get(CATALOG_KEY)[1]
        if etag and self.read(_INDEXED_KEY) != etag.encode():
            with suppress(_ReadOnlyError):
                self._retry_on_conflict(self._write_indexes)
        yield

    def change(self, edit: Callable[[Change], None]) -> None:
        evidence: list[Evidence] = []

        def attempt() -> None:
            raw, etag = self._get(CATALOG_KEY)
            change = Change(self._first_catalog() if raw is None else self._parse(raw))
            if change.catalog.deleting:
                # Finished first, as this change may bring one of those files back.
                if self.read(_INDEXED_KEY) != str(etag).encode():
                    self._write_indexes()
                change.catalog.deleting = []
            edit(change)
            self._complete(change)
            if change.removals:
                # Credentials that may write but not delete are refused here, before the commit.
                self._delete(f"{PRIVATE}/absent")
            change.catalog.deleting = change.removals
            for placement in change.placements:
                self._place(placement)
            if change.edited or raw is None:
                self._put(CATALOG_KEY, change.catalog.to_bytes(), **_unchanged_since(etag))
            evidence[:] = change.evidence

        self._retry_on_conflict(attempt)
        for each in evidence:
            self.merge_evidence(each)
        self._retry_on_conflict(self._write_indexes)

    def _parse(self, raw: bytes) -> Catalog:
        return Catalog.from_bytes(raw, f"{self.location}/{CATALOG_KEY}")

    def _first_catalog(self) -> Catalog:
        refuse_part_of_bucket(self.location)
        try:
            return self._new_catalog()
        except ChannelsmithError:
            if self.read(CATALOG_KEY) is not None:
                raise _WriteConflictError from None
            raise

    def _place(self, placement: Placement) -> None:
        source = placement.source
        if not isinstance(source, Path):
            with self._reporting():
                self._client.copy_object(**self._at(placement.key), CopySource=self._at(source))
            return
        if (size := source.stat().st_size) > MAX_PACKAGE_BYTES:
            raise ChannelsmithError(f"{source} is over a bucket's limit of {MAX_PACKAGE_BYTES >> 30} GiB")
        log.info("Uploading %s (%.0f MB)", source.name, size / 1e6)
        with source.open("rb") as stream:
            self._put(
                placement.key,
                stream,
                Metadata={"sha256": placement.sha256},
                # The bucket refuses bytes other than those that were checked.
                ChecksumSHA256=_base64_of(placement.sha256),
                **({} if placement.restores else _unchanged_since(None)),
            )

    def _write_indexes(self) -> None:
        # Listed before the catalog is read, so that an index from a later catalog is never replaced.
        etags = self._etags()
        raw, version = self._get(CATALOG_KEY)
        if raw is None or version is None:
            return
        catalog = self._parse(raw)
        for label, subdir in catalog.places():
            rendered = repodata.render(catalog, label, subdir)
            for name, data in (rendered.shards | rendered.indexes).items():
                key = key_of(label, f"{subdir}/{name}")
                if self._holds(key, etags.get(key), data):
                    continue
                if INDEX_KEY.fullmatch(key):
                    self._put(key, data, CacheControl="max-age=0", **_unchanged_since(etags.get(key)))
                else:
                    self._put(key, data)
        self._require_version(version)
        if self.read(_INDEXED_KEY) != version.encode():
            for key in filter(etags.__contains__, catalog.deleting):
                self._delete(key)
                # A later change may have brought one of the others back.
                self._require_version(version)
            self._put(_INDEXED_KEY, version.encode())

    def _require_version(self, version: str) -> None:
        with self._reporting():
            head = self._find(self._client.head_object, CATALOG_KEY)
        if head is None or head["ETag"] != version:
            raise _WriteConflictError

    def _delete(self, key: str) -> None:
        with self._reporting():
            try:
                self._client.delete_object(**self._at(key))
            except ClientError as error:
                if error.response["ResponseMetadata"]["HTTPStatusCode"] == 403:
                    raise _ReadOnlyError(f"these credentials may not delete from {self.location}") from error
                raise

    def _holds(self, key: str, etag: str | None, data: bytes) -> bool:
        """Whether an object holds `data`. An ETag is usually the MD5, but not in an encrypted bucket."""
        md5 = hashlib.md5(data, usedforsecurity=False).hexdigest()
        return etag is not None and (etag.strip('"') == md5 or self.read(key) == data)

    def _retry_on_conflict(self, attempt: Callable[[], None]) -> None:
        for number in range(ATTEMPTS):
            with suppress(_WriteConflictError):
                return attempt()
            time.sleep(random.uniform(0, min(0.05 * 2**number, 2)))
        raise ChannelsmithError(f"{self.location} kept changing for {ATTEMPTS} attempts", "Try again.")

    def _at(self, key: str) -> dict[str, str]:
        return {"Bucket": self._bucket, "Key": self._prefix + key}

    def _etags(self) -> dict[str, str]:
        return {key: item["ETag"] for key, item in self._objects().items()}

    def _objects(self) -> dict[str, dict[str, Any]]:
        with self._reporting():
            pages = self._client.get_paginator("list_objects_v2").paginate(
                Bucket=self._bucket, Prefix=self._prefix
            )
            items = (item for page in pages for item in page.get("Contents", ()))
            return {item["Key"].removeprefix(self._prefix): item for item in items}

    def _find(self, request: Callable[..., dict[str, Any]], key: str) -> dict[str, Any] | None:
        try:
            return request(**self._at(key))
        except ClientError as error:
            if error.response["Error"]["Code"] in ("NoSuchKey", "404"):
                return None
            raise

    def _get(self, key: str) -> tuple[bytes | None, str | None]:
        with self._reporting():
            found = self._find(self._client.get_object, key)
            return (found["Body"].read(), found["ETag"]) if found else (None, None)

    def _put(self, key: str, body: bytes | IO[bytes], **options: object) -> None:
        content_type = "application/json" if key.endswith(".json") else "application/octet-stream"
        with self._reporting():
            try:
                self._client.put_object(**self._at(key), Body=body, ContentType=content_type, **options)
            except ClientError as error:
                status = error.response["ResponseMetadata"]["HTTPStatusCode"]
                if status in (409, 412):
                    raise _WriteConflictError from error
                if status == 403:
                    raise _ReadOnlyError(f"these credentials may not write to {self.location}") from error
                raise

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (BotoCoreError, ClientError, ValueError) as error:
            raise ChannelsmithError(
                f"cannot use {self.location}: {error}",
                "Check that the bucket exists, and AWS_ENDPOINT_URL, AWS_ACCESS_KEY_ID and "
                "AWS_SECRET_ACCESS_KEY, or AWS_PROFILE.",
            ) from error


def _unchanged_since(etag: str | None) -> dict[str, str]:
    return {"IfMatch": etag} if etag else {"IfNoneMatch": "*"}


def _base64_of(hex_digest: str) -> str:
    return base64.b64encode(bytes.fromhex(hex_digest)).decode()


def _new_session() -> Any:
    session = botocore.session.get_session()
    # Outside a cloud, asking for an instance role hangs. AWS_EC2_METADATA_DISABLED=false turns it on.
    if os.environ.get("AWS_EC2_METADATA_DISABLED", "").lower() != "false":
        session.get_component("credential_provider").remove("iam-role")
    return session


def _new_client() -> Any:
    config = Config(
        connect_timeout=8,
        retries={"mode": "standard", "total_max_attempts": 3},
        defaults_mode="legacy",
        # Many compatible servers know none of the checksums that boto3 would add by itself.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
    )
    return boto3.Session(botocore_session=_new_session()).client("s3", config=config)

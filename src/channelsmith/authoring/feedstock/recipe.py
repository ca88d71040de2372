"""A feedstock's recipe folder: what plain conda-build needs to build a job with no project around it."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from channelsmith.builder.engine_recipe import final_meta, meta_text, write_files
from channelsmith.package.build_string import BuildString
from channelsmith.plan.cross.parts import parts_of
from channelsmith.plan.inputs import Planner, recipe_files, script_pins, shared_files
from channelsmith.plan.jobs import Job
from channelsmith.plan.sources import Source, sources_of
from channelsmith.plan.sources.pypi import PackageIndex
from channelsmith.project import CONFIG_FILE, RECIPE_FILES, variants
from channelsmith.project.builtin import SHARED_FOLDER
from channelsmith.project.stack import SITE_CUDA
from channelsmith.util.errors import InputError
from channelsmith.util.redact import redact
from channelsmith.util.tree import ARCHIVE_SUFFIXES, copy_tree, unpack
from channelsmith.util.yamlio import dump_yaml

_KEY = "@key@"
_INNER_SCRIPT = "build_steps.sh"


def refuse_unfit(job: Job) -> None:
    """Refuses a job that needs something which only channelsmith can set up."""
    stack = job.recipe.stack
    if stack.is_debian and parts_of(job):
        raise InputError(f"{job} is built with Debian's cross toolchain, which only channelsmith sets up")
    if job.is_cross and not job.converted_from:
        raise InputError(
            f"{job} is a cross-build, and a feedstock builds on its own platform",
            f"Set stacks.{job.stack}.native to true in {CONFIG_FILE}.",
        )
    if stack.cuda_provider == SITE_CUDA and job.recipe.compiles_cuda:
        raise InputError(
            f"{job} is built with stacks.{job.stack}.cuda_home, which a CI service does not have"
        )


def write_recipe(planner: Planner, job: Job, folder: Path, channels: Sequence[str], image: str) -> None:
    last = planner.ledger.last(job)
    meta = final_meta(planner.project, job, _KEY, last.serial + 1 if last else 0)
    build = meta["build"]
    if _KEY in build["string"]:
        build["string"] = str(BuildString(job.stack_tag, _KEY))
    # conda-smithy keeps only the pins that it sees used, and does not look into our scripts.
    build["force_use_keys"] = [*job.recipe.texts("build", "force_use_keys"), *script_pins(job)]
    meta["source"] = [
        _source(each, folder, index) for index, each in enumerate(sources_of(job.recipe))
    ] or None
    meta["about"], meta["extra"] = meta.get("about") or {}, meta.get("extra") or {}
    own = {name: data for name, data in recipe_files(job).items() if name not in RECIPE_FILES}
    if "script" in build and "build.sh" in own:
        # A recipe.yaml's script may call it, but conda-build refuses to have both.
        own[_INNER_SCRIPT] = own.pop("build.sh")
        build["script"] = [
            re.sub(r"(RECIPE_DIR\W*/)build\.sh", rf"\1{_INNER_SCRIPT}", s) for s in build["script"]
        ]
    own["meta.yaml"] = meta_text(meta).replace(_KEY, "{{ PKG_HASH }}_{{ PKG_BUILDNUM }}").encode()
    # The service mounts the recipe's folder alone, so the shared logic must lie inside it.
    outside, inside = f"/../{SHARED_FOLDER}/".encode(), f"/{SHARED_FOLDER}/".encode()
    own |= {name: own[name].replace(outside, inside) for name in own if name.endswith((".sh", "meta.yaml"))}
    pins = job.recipe.pins | {
        "channel_sources": ",".join(map(_without_secret, channels)),
        "channel_targets": f"{planner.project.config.name} main",
        "docker_image": image,
    }
    own[variants.FILE_NAME] = dump_yaml(
        {key: [value] for key, value in pins.items()}, sort_keys=True
    ).encode()
    write_files(folder, own | {f"{SHARED_FOLDER}/{name}": data for name, data in shared_files(job).items()})


def _without_secret(address: str) -> str:
    """Refuses an address that holds a secret. conda expands variables in it, so none is needed."""
    if redact(written := re.sub(r"(?<=://)[^/@]*\$\{?\w+\}?@", "", address)) != written:
        raise InputError(
            f"{redact(address)} holds a secret, and a feedstock is made to be committed",
            "Write $NAME in its place, and list NAME under 'secrets' in conda-forge.yml.",
        )
    return address


def _source(source: Source, folder: Path, index: int) -> dict[str, Any]:
    entry = dict(source.entry)
    if source.path:
        entry["path"] = f"source-{index}"
        if not source.path.exists():
            raise InputError(f"the source {source.path} does not exist")
        if source.path.is_dir():
            copy_tree(source.path, folder / entry["path"])
        elif source.path.name.endswith(ARCHIVE_SUFFIXES):
            unpack(source.path, folder / entry["path"])
        else:
            write_files(folder / entry["path"], {source.path.name: source.path.read_bytes()})
    elif source.pypi_project and source.urls[0].startswith("pypi:"):
        found = urlsplit(PackageIndex().locate(source.pypi_project, source.urls[0].rpartition("/")[2]))
        entry["url"] = found._replace(netloc=found.netloc.rpartition("@")[2]).geturl()
    return entry

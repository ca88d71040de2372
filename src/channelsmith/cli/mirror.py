"""mirror keygen, export, verify and import."""

from pathlib import Path

import click

from channelsmith.airgap.mirror import keys
from channelsmith.airgap.mirror.importing import import_archive
from channelsmith.airgap.mirror.manifest import Manifest
from channelsmith.airgap.mirror.reading import Archive, some
from channelsmith.channel.client_settings import folder_condarc_snippet
from channelsmith.channel.companions import companions_of
from channelsmith.cli.options import offline_option, platform_option, source_option
from channelsmith.cli.output import json_option, print_json, say
from channelsmith.util.progress import log
from channelsmith.util.units import format_size, parse_size

_archive_argument = click.argument("parts", metavar="ARCHIVE...", nargs=-1, required=True, type=Path)
_public_key_option = click.option(
    "--key",
    "key_files",
    multiple=True,
    required=True,
    type=Path,
    metavar="FILE",
    help="A public key that may have signed it; may repeat.",
)


def _open(parts: tuple[Path, ...], key_files: tuple[Path, ...]) -> Archive:
    return Archive(parts, {path: keys.read_public_key(path) for path in key_files})


def _carried_packages(manifest: Manifest) -> list[str]:
    return [item.path for item in manifest.carried if item.kind == "package"]


def _described(manifest: Manifest) -> dict[str, object]:
    return {
        "id": manifest.export.id,
        "base": manifest.base.id if manifest.base else None,
        "key": manifest.key,
        "environments": manifest.environments,
        "channels": manifest.channels,
        "packages": _carried_packages(manifest),
    }


def _summary(manifest: Manifest) -> str:
    held, total = len(_carried_packages(manifest)), len(manifest.of_kind("package"))
    size = format_size(manifest.body_size)
    if manifest.base:
        return f"update {manifest.export} to {manifest.base.id}: {held} of {total} packages, {size}"
    return f"export {manifest.export}: {total} packages, {size}"


@click.group()
def mirror() -> None:
    """Carry channels to a site without internet."""


@mirror.command()
@click.argument("name", type=Path)
@json_option
def keygen(name: Path, as_json: bool) -> None:
    """Write NAME.key, which signs archives, and NAME.pub, which checks them."""
    private, public = keys.make_key_pair(name)
    fingerprint = keys.fingerprint(keys.read_public_key(public))
    if as_json:
        print_json({"private": private, "public": public, "fingerprint": fingerprint})
    else:
        say(f"Keep {private} to yourself, and give {public} to the site.\nFingerprint: {fingerprint}")


@mirror.command()
@click.argument("environments", metavar="ENVIRONMENT...", nargs=-1)
@click.option("--output", required=True, type=Path, metavar="FILE.tar", help="The archive to write.")
@click.option("--key", required=True, type=Path, metavar="FILE", help="The private key that signs it.")
@click.option("--since", type=Path, metavar="MANIFEST", help="Leave out what that export holds.")
@click.option("--split", metavar="SIZE", help="Cut it into parts of at most this size, such as 4000M.")
@platform_option
@click.option("--staging", is_flag=True, help="Take packages that are not promoted yet, too.")
@click.option("--with-tools", is_flag=True, help="Add channelsmith and conda themselves.")
@click.option("--with-build-inputs", is_flag=True, help="Add those, and all that 'build --offline' needs.")
@click.option("--stack", "stacks", multiple=True, metavar="S", help="Whose build inputs; may repeat.")
@source_option
@offline_option
@json_option
@click.pass_obj
def export(
    folder: Path,
    environments: tuple[str, ...],
    output: Path,
    key: Path,
    since: Path | None,
    split: str | None,
    platform: str | None,
    staging: bool,
    with_tools: bool,
    with_build_inputs: bool,
    stacks: tuple[str, ...],
    sources: tuple[str, ...],
    offline: bool,
    as_json: bool,
) -> None:
    """Write environments of channel.yaml, with all that they depend on, into one signed archive."""
    from channelsmith.airgap.mirror import exporting
    from channelsmith.plan.inputs import open_planner

    if (stacks or sources) and not with_build_inputs:
        raise click.UsageError("--stack and --source choose build inputs, so they need --with-build-inputs")
    request = exporting.Request(
        environments,
        output,
        key,
        platform=platform,
        staging=staging,
        since=since,
        part_size=None if split is None else parse_size(split),
        with_tools=with_tools,
        with_build_inputs=with_build_inputs,
        stacks=stacks,
        offline=offline,
    )
    done = exporting.export(open_planner(folder, sources, offline=offline), request)
    if done.limited:
        log.warning("the terms of %s limit passing them on; see %s", some(done.limited, 8), done.licences)
    if as_json:
        files = {
            "parts": done.parts,
            "manifest": done.manifest_file,
            "sbom": done.sbom,
            "licences": done.licences,
        }
        print_json(_described(done.manifest) | files | {"limited": done.limited})
        return
    say(f"Wrote the {_summary(done.manifest)}")
    for path in (*done.parts, done.sbom, done.licences):
        say(f"  {path}")
    say(f"For the next update, keep {done.manifest_file} and give it to --since.")


@mirror.command()
@_archive_argument
@_public_key_option
@json_option
def verify(parts: tuple[Path, ...], key_files: tuple[Path, ...], as_json: bool) -> None:
    """Check an archive's signature and every byte of it, and write nothing."""
    archive = _open(parts, key_files)
    archive.read()
    if as_json:
        print_json(_described(archive.manifest))
    else:
        say(f"Whole, and signed with the key: {_summary(archive.manifest)}")


@mirror.command(name="import")
@_archive_argument
@_public_key_option
@click.option("--to", "folder", required=True, type=Path, metavar="DIR", help="The mirror's folder.")
@json_option
def import_(parts: tuple[Path, ...], key_files: tuple[Path, ...], folder: Path, as_json: bool) -> None:
    """Check an archive, and only then add it to a mirror's folder. If interrupted, run it again."""
    archive = _open(parts, key_files)
    done = import_archive(archive, folder)
    channel = folder.absolute() / archive.manifest.channels[0]
    snippet = folder_condarc_snippet(channel, companions_of(channel))
    if as_json:
        outcome = {"added": done.added, "resumed": done.resumed, "channel": channel, "condarc": snippet}
        print_json(_described(archive.manifest) | outcome)
        return
    # All of it is YAML, so that it can be pasted whole.
    say(f"# Imported the {_summary(archive.manifest)}; new here: {len(done.added)}")
    say(f"# To serve it: channelsmith serve {channel}\n# Or, where users can read the folder, in ~/.condarc:")
    say(snippet)

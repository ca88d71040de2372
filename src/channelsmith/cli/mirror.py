"""The mirror commands: keygen, export, verify and import."""

from pathlib import Path
from typing import Any

import click

from channelsmith.airgap.mirror import keys
from channelsmith.airgap.mirror.importing import import_archive
from channelsmith.airgap.mirror.manifest import Manifest
from channelsmith.airgap.mirror.opening import open_archive
from channelsmith.airgap.mirror.reading import some
from channelsmith.channel.client_settings import folder_condarc_snippet
from channelsmith.channel.companions import companions_of
from channelsmith.cli.command import Group, argument, json_option
from channelsmith.cli.options import offline_option, platform_option, source_option
from channelsmith.cli.output import print_json, say
from channelsmith.util.json_object import JsonObject, about
from channelsmith.util.progress import log
from channelsmith.util.units import format_size, parse_size

_archive_argument = argument(
    "parts",
    "ARCHIVE...",
    "The archive. If it is split, name X.tar or any one part; or each part, if they are in several folders.",
    nargs=-1,
    required=True,
    type=Path,
)
_public_key_option = click.option(
    "--key",
    "key_files",
    multiple=True,
    required=True,
    type=Path,
    metavar="FILE",
    help="A public key to trust. May be repeated; one of them must have signed the archive.",
)


class ArchiveOutput(JsonObject):
    """What a mirror archive holds."""

    id: str = about("The id of the export that wrote it.")
    base: str | None = about("The id of the export that it updates. Null if it is complete by itself.")
    key: str = about("The fingerprint of the key that signed it.")
    environments: list[str] = about("The environments that were exported.")
    channels: list[str] = about("The channels that it has packages of, the project's own first.")
    packages: list[str] = about("The paths of the package files in it.")


def _included_packages(manifest: Manifest) -> list[str]:
    return [item.path for item in manifest.carried if item.kind == "package"]


def _archive_output(manifest: Manifest) -> ArchiveOutput:
    return ArchiveOutput(
        id=manifest.export.id,
        base=manifest.base.id if manifest.base else None,
        key=manifest.key,
        environments=manifest.environments,
        channels=manifest.channels,
        packages=_included_packages(manifest),
    )


def _summary(manifest: Manifest) -> str:
    held, total = len(_included_packages(manifest)), len(manifest.of_kind("package"))
    size = format_size(manifest.body_size)
    if manifest.base:
        return f"update {manifest.export} to {manifest.base.id}: {held} of {total} packages, {size}"
    return f"export {manifest.export}: {total} packages, {size}"


@click.group(cls=Group)
def mirror() -> None:
    """Copy channels to a site without internet, in signed archives.

    A mirror holds chosen environments from your channel, and just the packages that they need from other
    channels. Only 'export' needs a project.
    """


class KeygenOutput(JsonObject):
    """The key pair that was written."""

    private: Path = about("The private key, which signs archives.")
    public: Path = about("The public key, which checks them.")
    fingerprint: str = about("The sha256 of the public key.")


@mirror.command()
@argument("name", "NAME", "The path of the two files, without .key or .pub.", type=Path)
@json_option(KeygenOutput)
def keygen(name: Path, as_json: bool) -> None:
    """Write a key pair for signing archives.

    NAME.key signs them and NAME.pub checks them. If CHANNELSMITH_KEY_PASSPHRASE is set, the private key is
    encrypted with it. Send the fingerprint to the site separately from the archives.
    """
    private, public = keys.make_key_pair(name)
    fingerprint = keys.fingerprint(keys.read_public_key(public))
    if as_json:
        print_json(KeygenOutput(private=private, public=public, fingerprint=fingerprint))
    else:
        say(f"Keep {private} to yourself, and give {public} to the site.\nFingerprint: {fingerprint}")


class ExportOutput(ArchiveOutput):
    """The archive that was written, and the files beside it."""

    parts: list[Path] = about("The archive's file, or its parts if it is split.")
    manifest: Path = about("The manifest, to give to --since next time.")
    sbom: Path = about("The CycloneDX SBOM.")
    licences: Path = about("The licence report.")
    limited: list[str] = about("The packages whose licence limits redistribution.")


@mirror.command()
@argument("environments", "ENVIRONMENT...", "Entries of 'environments' in channel.yaml.", nargs=-1)
@click.option("--output", required=True, type=Path, metavar="FILE.tar", help="The archive to write.")
@click.option("--key", required=True, type=Path, metavar="FILE", help="The private key that signs it.")
@click.option(
    "--since",
    type=Path,
    metavar="MANIFEST",
    help="Write an update, which leaves out the files of an earlier export. Give that export's manifest or "
    "its archive.",
)
@click.option(
    "--split",
    metavar="SIZE",
    help="Split the archive into parts of at most this size, such as 4000M. Units are powers of 1024.",
)
@platform_option
@click.option("--staging", is_flag=True, help="Also take packages that are not promoted yet.")
@click.option(
    "--with-tools", is_flag=True, help="Add channelsmith and conda, with a script that installs them."
)
@click.option(
    "--with-build-inputs", is_flag=True, help="Add the tools, and all that 'build --offline' needs."
)
@click.option(
    "--stack",
    "stacks",
    multiple=True,
    metavar="S",
    help="Add this stack's build inputs. May be repeated. By default, those of the environments' stacks.",
)
@source_option
@offline_option
@json_option(ExportOutput)
@click.pass_obj
def export(
    folder: Path, /, split: str | None, sources: tuple[str, ...], as_json: bool, **options: Any
) -> None:
    """Write environments into one signed archive.

    The archive holds every package that they depend on, with the channel's evidence and history, but no
    tokens. A manifest, an SBOM and a licence report are written beside it. No file is overwritten. --stack
    and --source need --with-build-inputs.
    """
    # Imported here, so that the commands that run at the site do not load the planner.
    from channelsmith.airgap.mirror import exporting
    from channelsmith.plan.inputs import open_planner

    if (options["stacks"] or sources) and not options["with_build_inputs"]:
        raise click.UsageError("--stack and --source choose build inputs, so they need --with-build-inputs")
    request = exporting.Request(part_size=None if split is None else parse_size(split), **options)
    done = exporting.export(open_planner(folder, sources, offline=request.offline), request)
    if done.limited:
        log.warning("the terms of %s limit redistribution; see %s", some(done.limited, 8), done.licences)
    if as_json:
        described = _archive_output(done.manifest).to_dict()
        print_json(ExportOutput.from_attributes(done, manifest=done.manifest_file, **described))
        return
    say(f"Wrote the {_summary(done.manifest)}")
    for path in (*done.parts, done.sbom, done.licences):
        say(f"  {path}")
    say(f"For the next update, keep {done.manifest_file} and give it to --since.")


@mirror.command()
@_archive_argument
@_public_key_option
@json_option(ArchiveOutput)
def verify(parts: tuple[Path, ...], key_files: tuple[Path, ...], as_json: bool) -> None:
    """Check an archive's signature and all its content.

    It writes nothing, and exits with 1 if the archive is damaged or none of the keys signed it.
    """
    archive = open_archive(parts, key_files)
    archive.read()
    if as_json:
        print_json(_archive_output(archive.manifest))
    else:
        say(f"Whole, and signed with the key: {_summary(archive.manifest)}")


class ImportOutput(ArchiveOutput):
    """The archive that was imported, and what it added to the mirror."""

    added: list[str] = about("The paths of the packages that are new in the mirror.")
    resumed: int = about("The number of files that an interrupted import had already unpacked.")
    channel: Path = about("The folder of the project's channel in the mirror.")
    condarc: str = about("The settings for a user's ~/.condarc, as YAML.")


@mirror.command(name="import")
@_archive_argument
@_public_key_option
@click.option(
    "--to",
    "folder",
    required=True,
    type=Path,
    metavar="DIR",
    help="The mirror's folder: a new one, an empty one, or that of an earlier import.",
)
@json_option(ImportOutput)
def import_(parts: tuple[Path, ...], key_files: tuple[Path, ...], folder: Path, as_json: bool) -> None:
    """Check an archive, and add it to a mirror.

    A refused archive changes nothing. If the import is interrupted, run it again. It prints the settings
    for a user's ~/.condarc.
    """
    archive = open_archive(parts, key_files)
    done = import_archive(archive, folder)
    channel = folder.absolute() / archive.manifest.channels[0]
    snippet = folder_condarc_snippet(channel, companions_of(channel))
    if as_json:
        described = _archive_output(archive.manifest).to_dict()
        print_json(ImportOutput.from_attributes(done, channel=channel, condarc=snippet, **described))
        return
    # All of it is YAML, so that it can be pasted whole.
    say(f"# Imported the {_summary(archive.manifest)}; new here: {len(done.added)}")
    say(f"# To serve it: channelsmith serve {channel}\n# Or, where users can read the folder, in ~/.condarc:")
    say(snippet)

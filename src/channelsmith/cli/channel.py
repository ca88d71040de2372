"""The publish, promote, yank, patch, verify and log commands.

Each imports its library code itself, so that none waits for another's to load.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from channelsmith.cli.command import argument, command, json_option
from channelsmith.cli.findings import FindingsOutput, findings_output, report_findings
from channelsmith.cli.output import one_line, print_json, say
from channelsmith.cli.own_channel import channel_argument, channel_option
from channelsmith.util.json_object import JsonObject, about

if TYPE_CHECKING:
    from channelsmith.channel.amend import Amendment

_CHANNEL = "The channel: a folder or an s3:// address."
_PATH = "The package's path in the channel: PLATFORM/FILE."

_specs_argument = argument(
    "specs",
    "SPEC...",
    "The packages: a conda spec such as fcos=0.1.9, a file name, or PLATFORM/FILE. Every match is taken, "
    "and a spec that matches nothing stops the command.",
    nargs=-1,
    required=True,
)
_channel_argument = channel_argument(_CHANNEL)
_channel_option = channel_option(_CHANNEL)


class PublishedPackage(JsonObject):
    """A package that is now in the channel."""

    path: str = about(_PATH)
    sha256: str = about("The sha256 of its file.")
    status: Literal["published", "unchanged", "restored"] = about(
        "Whether it is new under this label, was there already, or replaced a lost or damaged file."
    )


class PublishOutput(JsonObject):
    """What publishing did."""

    packages: list[PublishedPackage] = about("The packages that were given.")


@command()
@argument("packages", "PKG...", "The .conda or .tar.bz2 files.", nargs=-1, required=True, type=Path)
@channel_option(
    "The channel: a folder, which is made if need be, a server's address, or an s3:// address.",
    flag="--to",
    metavar="CHANNEL_OR_URL",
    may_be_new=True,
)
@click.option("--label", metavar="LABEL", help="A label, such as staging. By default, the main channel.")
@click.option(
    "--evidence-from",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="CHANNEL",
    help="Copy the packages' evidence from this channel folder. By default, from the one that each is in.",
)
@json_option(PublishOutput)
def publish(
    packages: tuple[Path, ...], to: str, label: str | None, evidence_from: Path | None, as_json: bool
) -> None:
    """Add package files to a channel, and update its indexes.

    A published file never changes, so a package whose name is taken by different content is refused. So is
    a damaged one. One refusal stops them all. A package with no audit on record is audited first.

    For a server, put a token with the scope write in CHANNELSMITH_TOKEN.
    """
    from channelsmith.channel.publishing import publish_to

    outcomes = publish_to(packages, to, label, evidence_from=evidence_from)
    if as_json:
        listed = [
            PublishedPackage(path=each.path, sha256=each.sha256, status=each.status) for each in outcomes
        ]
        print_json(PublishOutput(packages=listed))
    else:
        say("\n".join(f"{each.status} {each.path}" for each in outcomes))


class PromotedPackage(JsonObject):
    """A package that users can now install."""

    path: str = about(_PATH)
    label: str = about("The label that lists it, or main for the main channel.")
    changed: bool = about("False if that label listed it already.")


class PromoteOutput(JsonObject):
    """What promoting did."""

    packages: list[PromotedPackage] = about("The packages that the specs match.")


@command()
@_specs_argument
@_channel_option
@click.option(
    "--from-label", default="staging", show_default=True, metavar="LABEL", help="The label that has them now."
)
@click.option(
    "--to-label",
    metavar="LABEL",
    help="The label to add them to. By default, their stack's label, or else the main channel.",
)
@click.option("--override", metavar="REASON", help="Promote even if a check fails, and log this reason.")
@json_option(PromoteOutput)
@click.pass_obj
def promote(
    folder: Path,
    specs: tuple[str, ...],
    channel: str,
    from_label: str,
    to_label: str | None,
    override: str | None,
    as_json: bool,
) -> None:
    """Release staged packages to users: all of them, or none.

    Each must have current evidence of the kind that its stack asks for, must be installable from its new
    place, and must not make a listed package uninstallable. The rules are stored in the channel, so they
    are the same in whichever folder the command runs. The packages stay listed in staging too.
    """
    from channelsmith.pipeline.promote import promote_packages

    promotions = promote_packages(
        folder,
        channel,
        specs,
        from_label=from_label,
        to_label=to_label,
        override_reason=override,
    )
    if as_json:
        print_json(PromoteOutput(packages=[PromotedPackage.from_attributes(each) for each in promotions]))
        return
    for each in promotions:
        say(f"{each.path}: {'promoted to' if each.changed else 'already in'} {each.label}")


class AmendedPackage(JsonObject):
    """A package whose index entry was to change."""

    path: str = about(_PATH)
    changed: bool = about("False if its entry was already as asked.")


class AmendOutput(JsonObject):
    """What a yank or a patch did."""

    packages: list[AmendedPackage] = about("The packages that the specs match.")


@command()
@_specs_argument
@channel_option("The channel: a folder, a server's address or an s3:// address.")
@click.option("--undo", is_flag=True, help="List yanked packages again.")
@click.option("--reason", metavar="TEXT", help="Why, for the channel's log.")
@json_option(AmendOutput)
def yank(specs: tuple[str, ...], channel: str, undo: bool, reason: str | None, as_json: bool) -> None:
    """Hide packages from solvers, under every label.

    Their files stay, so existing locks still install them. It warns of packages that lose a dependency.
    Publishing a yanked package again does not list it; --undo does.

    For a server, put a token with the scope write in CHANNELSMITH_TOKEN.
    """
    from channelsmith.channel.publishing import yank_from

    amendments = yank_from(channel, specs, undo=undo, reason=reason)
    _print_amendments(amendments, "unyanked" if undo else "yanked", as_json)


@command()
@_specs_argument
@_channel_option
@click.option(
    "--depends",
    multiple=True,
    metavar="SPEC",
    help="Add this dependency, or replace the one on the same package. May be repeated.",
)
@click.option(
    "--constrains",
    multiple=True,
    metavar="SPEC",
    help="Add this constraint, or replace the one on the same package. May be repeated.",
)
@click.option(
    "--drop",
    multiple=True,
    metavar="NAME",
    help="Remove the dependency or constraint on this package. May be repeated.",
)
@click.option("--reset", is_flag=True, help="Undo earlier patches first.")
@click.option("--reason", required=True, metavar="TEXT", help="Why, for the channel's log.")
@json_option(AmendOutput)
def patch(
    specs: tuple[str, ...],
    channel: str,
    depends: tuple[str, ...],
    constrains: tuple[str, ...],
    drop: tuple[str, ...],
    reset: bool,
    reason: str,
    as_json: bool,
) -> None:
    """Correct the dependencies of published packages.

    It changes the index under every label, and never the package files.
    """
    from channelsmith.channel import amend

    correction = amend.Correction(depends, constrains, drop, reset)
    _print_amendments(amend.patch(channel, specs, correction, reason), "patched", as_json)


def _print_amendments(amendments: "list[Amendment]", verb: str, as_json: bool) -> None:
    if as_json:
        print_json(AmendOutput(packages=[AmendedPackage.from_attributes(each) for each in amendments]))
    else:
        say("\n".join(f"{verb if each.changed else 'unchanged'} {each.path}" for each in amendments))


class VerifyOutput(FindingsOutput):
    """The problems that were found in a channel."""

    packages_checked: int = about("The number of packages that were checked.")


@command()
@_channel_argument
@click.option("--repair", is_flag=True, help="First write every index again, from the catalog.")
@json_option(VerifyOutput)
def verify(channel: str, repair: bool, as_json: bool) -> None:
    """Check the hash of every package file, and compare every index with the channel's catalog.

    It exits with 1 if a finding is an error.
    """
    from channelsmith.channel import verify as verifying

    verdict = verifying.verify(channel, repair=repair)
    output = VerifyOutput(findings=findings_output(verdict.findings), packages_checked=verdict.packages)
    report_findings(output, as_json, if_none=f"Every hash and index is right; packages: {verdict.packages}.")


class LogEvent(JsonObject):
    """One change to a channel."""

    at: str = about("When it was made, in ISO 8601.")
    who: str = about("The user and host that made it, or the name of the token for an upload.")
    action: str = about("The kind of change, such as publish, promote, yank or patch.")
    subjects: list[str] = about("The packages or the token that it changed.")
    label: str | None = about("The label that packages were added to, if any.")
    reason: str | None = about("The reason that was given, if any.")
    details: list[str] = about("Further facts, such as what a patch changed.")


class LogOutput(JsonObject):
    """A channel's history."""

    events: list[LogEvent] = about("Every change, oldest first.")


@command()
@_channel_argument
@json_option(LogOutput)
def log(channel: str, as_json: bool) -> None:
    """Show every publish, promotion, yank, patch and token change, with who made it, when and why."""
    from channelsmith.channel.history import history

    events = history(channel)
    if as_json:
        print_json(LogOutput(events=[LogEvent.from_attributes(event) for event in events]))
        return
    for event in events:
        label = f" to {event.label}" if event.label else ""
        say(one_line(f"{event.at[:19]}Z  {event.who}  {event.action}{label}"))
        for line in (*event.subjects, *event.details, *([f"reason: {event.reason}"] if event.reason else [])):
            say(f"    {one_line(line)}")

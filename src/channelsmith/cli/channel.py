"""publish, promote, yank, patch, verify and log."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from channelsmith.cli.output import json_option, print_json, report_findings, say

if TYPE_CHECKING:
    from channelsmith.channel.amend import Amendment

_specs_argument = click.argument("specs", nargs=-1, required=True, metavar="SPEC...")
_channel_option = click.option(
    "--channel", required=True, metavar="CHANNEL", help="A folder or s3:// address."
)


@click.command()
@click.argument("packages", nargs=-1, required=True, type=Path, metavar="PKG...")
@click.option("--to", required=True, metavar="CHANNEL_OR_URL", help="A folder, a server or an s3:// address.")
@click.option("--label", help="Such as staging. By default, the main channel.")
@click.option(
    "--evidence-from",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="CHANNEL",
    help="The channel folder whose evidence goes along. By default, the one that each package lies in.",
)
@json_option
def publish(
    packages: tuple[Path, ...], to: str, label: str | None, evidence_from: Path | None, as_json: bool
) -> None:
    """Add packages to a channel. A published file never changes."""
    if to.lower().startswith(("http://", "https://")):
        from channelsmith.channel.upload import upload

        outcomes = upload(packages, to, label, evidence_from=evidence_from, audit=True)
    else:
        from channelsmith.channel import publish as publishing

        outcomes = publishing.publish(packages, to, label, evidence_from=evidence_from, audit=True)
    _report([asdict(item) for item in outcomes], [f"{item.status} {item.path}" for item in outcomes], as_json)


@click.command()
@_specs_argument
@_channel_option
@click.option("--from-label", default="staging", show_default=True)
@click.option("--to-label", help="By default, the stack's own label, or else the main channel.")
@click.option("--override", metavar="REASON", help="Promote in spite of any objection. The reason is logged.")
@json_option
@click.pass_obj
def promote(
    project: Path,
    specs: tuple[str, ...],
    channel: str,
    from_label: str,
    to_label: str | None,
    override: str | None,
    as_json: bool,
) -> None:
    """Give staged packages to users, if they have their stack's evidence and solve."""
    from channelsmith.channel import promote as promoting
    from channelsmith.project.policy import load_policy

    promotions = promoting.promote(
        channel,
        specs,
        load_policy(project),
        from_label=from_label,
        to_label=to_label,
        override_reason=override,
    )
    lines = [
        f"{item.path}: {'promoted to' if item.changed else 'already in'} {item.label}" for item in promotions
    ]
    _report([asdict(item) for item in promotions], lines, as_json)


@click.command()
@_specs_argument
@_channel_option
@click.option("--undo", is_flag=True, help="List the packages again.")
@click.option("--reason", help="For the channel's log.")
@json_option
def yank(specs: tuple[str, ...], channel: str, undo: bool, reason: str | None, as_json: bool) -> None:
    """Hide packages from solvers. Their files stay, for locks."""
    from channelsmith.channel import amend

    _report_amendments(
        amend.yank(channel, specs, undo=undo, reason=reason), "unyanked" if undo else "yanked", as_json
    )


@click.command()
@_specs_argument
@_channel_option
@click.option(
    "--depends", multiple=True, metavar="SPEC", help="Add it, or replace that package's dependency."
)
@click.option("--constrains", multiple=True, metavar="SPEC", help="The same, for a constraint.")
@click.option("--drop", multiple=True, metavar="NAME", help="Remove a dependency or constraint.")
@click.option("--reset", is_flag=True, help="Undo earlier patches first.")
@click.option("--reason", required=True, help="For the channel's log.")
@json_option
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
    """Correct packages' dependencies in the index, leaving their files alone."""
    from channelsmith.channel import amend

    correction = amend.Correction(depends, constrains, drop, reset)
    _report_amendments(amend.patch(channel, specs, correction, reason), "patched", as_json)


@click.command()
@click.argument("channel")
@click.option("--repair", is_flag=True, help="First write every index again.")
@json_option
def verify(channel: str, repair: bool, as_json: bool) -> None:
    """Check every hash and every index of a channel."""
    from channelsmith.channel import verify as verifying

    verdict = verifying.verify(channel, repair=repair)
    all_well = f"Every hash and index is right; packages: {verdict.packages}."
    report_findings(verdict.findings, as_json, if_none=all_well, extra={"packages_checked": verdict.packages})


@click.command()
@click.argument("channel")
@json_option
def log(channel: str, as_json: bool) -> None:
    """Show who did what to a channel."""
    from channelsmith.channel.history import history

    events = history(channel)
    if as_json:
        print_json({"events": [asdict(event) for event in events]})
        return
    for event in events:
        label = f" to {event.label}" if event.label else ""
        say(_one_line(f"{event.at[:19]}Z  {event.who}  {event.action}{label}"))
        for line in (*event.subjects, *event.details, *([f"reason: {event.reason}"] if event.reason else [])):
            say(f"    {_one_line(line)}")


def _one_line(text: str) -> str:
    """So that a reason cannot pass for another event, or steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def _report_amendments(amendments: "list[Amendment]", verb: str, as_json: bool) -> None:
    lines = [f"{verb if item.changed else 'unchanged'} {item.path}" for item in amendments]
    _report([asdict(item) for item in amendments], lines, as_json)


def _report(packages: list[dict[str, object]], lines: list[str], as_json: bool) -> None:
    if as_json:
        print_json({"packages": packages})
    else:
        say("\n".join(lines))

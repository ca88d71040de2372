"""Prunes a channel while keeping what a project needs: the library call behind `channelsmith prune`."""

from datetime import timedelta
from pathlib import Path

from channelsmith.channel.prune import PruneResult, prune
from channelsmith.plan.ledger import Ledger
from channelsmith.plan.lock.store import FORMAT
from channelsmith.project import CONFIG_FILE, Project, load_project
from channelsmith.util.errors import InputError
from channelsmith.util.files import read_versioned_json
from channelsmith.util.progress import log


def prune_channel(
    folder: Path, channel: Path | str, *, keep: int, older_than: timedelta | None = None, dry_run: bool
) -> PruneResult:
    """As `prune`. If `folder` is a project, what its locks name and its current builds stay too."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder", "Name the project with -C DIR.")
    if (folder / CONFIG_FILE).exists():
        needed = needed_by(load_project(folder))
    else:
        needed = set()
        log.info("No project is in %s, so no lock protects a package. -C DIR names one.", folder.absolute())
    return prune(channel, keep=keep, older_than=older_than, needed=needed, dry_run=dry_run)


def needed_by(project: Project) -> set[str]:
    """The sha256 of each package that the project's locks name, and of each job's latest build."""
    needed = {build.sha256 for build in Ledger(project).builds()}
    # Every lock counts, even one that is out of date or whose recipe does not render now.
    for path in project.locks.glob("*/*.json"):
        try:
            environments = read_versioned_json(path, FORMAT)["environments"]
            needed.update(entry["sha256"] for entries in environments.values() for entry in entries)
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(
                f"{path} is damaged, so prune cannot tell what it needs", "Restore it, or delete it."
            ) from error
    return needed

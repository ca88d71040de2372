"""Promote packages by name: the library call behind `channelsmith promote`."""

import os
from collections.abc import Sequence
from pathlib import Path

from channelsmith.channel.address import open_store
from channelsmith.channel.folder import FolderStore
from channelsmith.channel.layout import STAGING
from channelsmith.channel.promote import Promotion, promote
from channelsmith.channel.rules import Policy, ProjectUpdate
from channelsmith.channel.store import Store
from channelsmith.pipeline.project_rules import rules_of
from channelsmith.plan.jobs import all_jobs
from channelsmith.project import CONFIG_FILE, Project, load_project
from channelsmith.project.policy import load_policy
from channelsmith.util.progress import log


def promote_packages(
    folder: Path,
    channel: Path | str,
    specs: Sequence[str],
    *,
    from_label: str = STAGING,
    to_label: str | None = None,
    override_reason: str | None = None,
) -> list[Promotion]:
    """Promote all that `specs` match, or nothing. `folder` is where the command runs; it need be no project.

    The channel's own rules apply. The project in `folder` speaks only for stacks that they do not know.
    """
    policy = _policy(folder, open_store(channel))
    return promote(
        channel, specs, policy, from_label=from_label, to_label=to_label, override_reason=override_reason
    )


def _policy(folder: Path, store: Store) -> Policy | None:
    stored = store.catalog().rules
    project = _owner(store)
    is_authority = project is not None
    if project is None and (folder / CONFIG_FILE).exists():
        project = load_project(folder)
        is_authority = stored is None and project.config.name == Path(store.location).absolute().name
    if project is None:
        if stored:
            return None
        log.warning("this channel has no rules of its own yet, so those of the example project apply")
        return load_policy(folder)
    jobs = all_jobs(project)
    rules = rules_of(project, jobs, with_secrets=True)
    if is_authority:
        # channel.yaml or a test may have been edited since the last run.
        store.change(lambda change: change.apply(ProjectUpdate(rules=rules_of(project, jobs))))
        return rules
    return rules.updated(stored) if stored else rules


def _owner(store: Store) -> Project | None:
    """The project whose channel/dist holds the channel."""
    root = store.root.resolve() if isinstance(store, FolderStore) else Path()
    if len(root.parents) < 3 or not os.access(root.parents[2] / CONFIG_FILE, os.R_OK):
        return None
    project = load_project(root.parents[2])
    return project if project.channel == root else None

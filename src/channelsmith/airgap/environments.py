"""Solves the environments of channel.yaml for the nodes that they will run on."""

import re
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit

from channelsmith.channel.aliases import alias_label, is_alias, listing_label
from channelsmith.channel.index import catalog_of, published_records
from channelsmith.channel.layout import MAIN, STAGING
from channelsmith.channel.releases import rank
from channelsmith.channel.rules import Rules
from channelsmith.channel.selection import rules_out
from channelsmith.conda.download import check_sha256
from channelsmith.conda.platforms import Platform, host_platform, platform_named
from channelsmith.conda.record import Record
from channelsmith.conda.solver import Solver, UnsolvableError, write_index
from channelsmith.conda.specs import parse_spec, spec_name
from channelsmith.package.build_string import stack_of
from channelsmith.plan.lock.request import OLDEST_GLIBC
from channelsmith.project import CONFIG_FILE, Project
from channelsmith.util.errors import ChannelsmithError, InputError, suggest
from channelsmith.util.yamlio import Document


@dataclass(frozen=True)
class Target:
    """One environment on one platform. `virtual` describes its nodes, not the machine that packs it."""

    name: str
    stack: str
    platform: Platform
    specs: list[str]
    virtual: dict[str, str]


def _where(project: Project, name: str, *keys: str | int) -> str:
    return Document.read(project.root / CONFIG_FILE).where("environments", name, *keys)


def platforms_of(project: Project, name: str) -> list[str]:
    config = project.config
    if name not in config.environments:
        raise InputError(f"{CONFIG_FILE} has no environment '{name}'", suggest(name, config.environments))
    environment = config.environments[name]
    if environment.stack not in config.stacks:
        raise InputError(
            f"{_where(project, name, 'stack')}: there is no stack '{environment.stack}'",
            suggest(environment.stack, config.stacks),
        )
    return environment.platforms or config.stacks[environment.stack].platforms


def target_of(project: Project, name: str, platform: str | None = None) -> Target:
    """Resolves an environment for a platform. The default is this machine's, or else the first listed."""
    subdirs = platforms_of(project, name)
    chosen = platform_named(platform) if platform else host_platform()
    if chosen.subdir not in subdirs:
        if platform:
            raise InputError(
                f"the environment {name} is not for {chosen.subdir}", f"It is for {', '.join(subdirs)}."
            )
        chosen = platform_named(subdirs[0])
    environment = project.config.environments[name]
    for number, spec in enumerate(environment.packages):
        try:
            parse_spec(spec)
        except InputError as error:
            raise InputError(f"{_where(project, name, 'packages', number)}: {error.message}") from error
    stack = project.stack(environment.stack, chosen)
    virtual = {"__glibc": environment.glibc or stack.glibc or OLDEST_GLIBC}
    if cuda := environment.cuda or stack.cuda_version:
        virtual["__cuda"] = cuda
    return Target(name, environment.stack, chosen, environment.packages, virtual)


def solve_environment(
    project: Project,
    name: str,
    platform: str | None = None,
    *,
    staging: bool = False,
    solver: Solver | None = None,
) -> list[Record]:
    """Every package of the environment, by name. Ours are the promoted ones, unless `staging` is set.

    The `channel` of one of ours is the folder of its label; any other is as channel.yaml names it.
    """
    target, solver = target_of(project, name, platform), solver or Solver()
    ours = _our_records(project, target, staging)
    names = {record.name for record in ours.values()}
    asked = [spec_name(spec) for spec in target.specs]
    _require_ours(project, target, set(asked) - names, staging)
    mutex = f"{project.config.name}-stack"
    specs = [*target.specs, *([mutex] if mutex in names else [])]
    subdir, others = target.platform.subdir, project.dependency_channels(target.stack)
    with tempfile.TemporaryDirectory(prefix="channelsmith-solve-") as folder:
        write_index(Path(folder), [subdir], ours.values())
        solved = None
        # Ours alone first, which needs no network. With strict priority the result is the same.
        with suppress(UnsolvableError):
            solved = solver.solve(specs, [folder], subdir, target.virtual)
        try:
            solved = solved or solver.solve(specs, [folder, *others], subdir, target.virtual)
        except UnsolvableError as error:
            nodes = " and ".join(f"{key} {version}" for key, version in target.virtual.items())
            raise UnsolvableError(
                f"the environment {name} cannot be installed on {subdir} with {nodes}:\n{error.message}",
                f"Its packages, and the cuda and glibc of its nodes, are set at {_where(project, name)}.",
            ) from error
    _require_ours(project, target, {record.name for record in solved} - names, staging)
    _require_aliases(project, target, [record for record in solved if record.channel != folder], staging)
    records = [ours[record.subdir, record.file] if record.channel == folder else record for record in solved]
    return sorted([*records, *_spare_aliases(records, ours.values())], key=lambda record: record.name)


def _spare_aliases(solved: Sequence[Record], ours: Iterable[Record]) -> list[Record]:
    """The aliases of what the environment holds, so that the site can add packages that need them."""
    names = {record.name for record in solved}
    aliases = (record for record in ours if is_alias(record.index) and record.name not in names)
    # A wheel that stands in for a channel's package is listed as an alias too, but is far from empty.
    spare = (record for record in aliases if "python" not in map(spec_name, record.index["depends"]))
    fitting = (
        alias
        for alias in sorted(spare, key=lambda record: rank(record.index))
        if names.issuperset(map(spec_name, alias.index["depends"]))
        and not any(rules_out(alias, other) or rules_out(other, alias) for other in solved)
    )
    return list({alias.name: alias for alias in fitting}.values())


def _require_aliases(project: Project, target: Target, others: Sequence[Record], staging: bool) -> None:
    """Refuses another channel's PyTorch on a stack that has its own."""
    rules = catalog_of(project.channel).rules or Rules()
    if target.stack in rules.stacks_with_aliases and any(record.name == "pytorch" for record in others):
        raise ChannelsmithError(
            f"the environment {target.name} would get another PyTorch than that of the stack {target.stack}, "
            f"as the channel has not {'staged' if staging else 'promoted'} that stack's aliases",
            f"Build and publish first: channelsmith run --stack {target.stack}",
        )


def _our_records(project: Project, target: Target, staging: bool) -> dict[tuple[str, str], Record]:
    """Our packages for the target. A file under several labels is taken from the one that users see."""
    other_stacks = project.config.stacks.keys() - {target.stack}
    labels = [*([STAGING] if staging else []), project.config.stacks[target.stack].label, None]
    labels += [alias_label(target.stack, label) for label in (*([STAGING] if staging else []), MAIN)]
    return {
        (record.subdir, record.file): record
        for label in labels
        for record in published_records(project.channel, label)
        if record.subdir in (target.platform.subdir, "noarch") and stack_of(record.index) not in other_stacks
    }


def _require_ours(project: Project, target: Target, lacking: set[str], staging: bool) -> None:
    """Refuses if a package that we build is missing, so that conda-forge's of that name is not used."""
    missing = sorted(lacking & set(project.config.stacks[target.stack].recipes))
    if not missing:
        return
    staged = {record.name for record in _our_records(project, target, staging=True).values()}
    place = f"for {target.stack} on {target.platform.subdir}"
    if not staging and staged.issuperset(missing):
        raise ChannelsmithError(
            f"the environment {target.name} needs {', '.join(missing)}, still in staging {place}",
            f"Promotion needs the evidence {project.config.stacks[target.stack].evidence}. "
            "To take untested packages to a site and test them there, pass --staging.",
        )
    raise ChannelsmithError(
        f"the environment {target.name} needs {', '.join(missing)}, which the channel lacks {place}",
        f"Build and publish first: channelsmith run --stack {target.stack}",
    )


def is_staged(project: Project, record: Record) -> bool:
    return Path(record.channel) == project.channel / "label" / listing_label(record.index, STAGING)


def is_ours(project: Project, record: Record) -> bool:
    return Path(record.channel).is_relative_to(project.channel)


def package_files(project: Project, records: Sequence[Record], solver: Solver) -> list[Path]:
    """The checked file of each record. Ours are read in place, not copied into the cache."""
    fetched = iter(solver.fetch([record for record in records if not is_ours(project, record)]))

    def our_file(record: Record) -> Path:
        path = Path(record.channel, record.subdir, record.file)
        check_sha256(path, record.sha256, str(path), "'channelsmith verify' says what else is damaged.")
        return path

    return [our_file(record) if is_ours(project, record) else next(fetched) for record in records]


def public_channel(channel: str) -> str:
    """A channel's name and label, without the folder, host, password or token by which we reach it."""
    if "://" not in channel and not channel.startswith("/"):
        return channel
    address = urlsplit(channel) if "://" in channel else None
    path = re.sub(r"/t/[^/]+", "", address.path) if address else channel
    parts = [part for part in path.split("/") if part]
    return "/".join(parts[-3:] if parts[-2:-1] == ["label"] else parts[-1:]) or "channel"


def with_public_channels(records: Sequence[Record]) -> list[Record]:
    return [replace(record, channel=public_channel(record.channel)) for record in records]

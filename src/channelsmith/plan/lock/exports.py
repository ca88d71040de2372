"""What the packages of one environment add to the next through their run_exports.

The engine finds these out as it builds, and can then draw only on the lock. So the lock must foresee them.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from channelsmith.conda.record import Record
from channelsmith.conda.solver import Solver
from channelsmith.conda.specs import spec_name
from channelsmith.package.metadata import read_metadata
from channelsmith.plan.lock.request import Request
from channelsmith.plan.lock.store import LockStore
from channelsmith.plan.requirements import required_name

# Compilers' entry packages and metapackages are smaller. A larger one is a library, which exports itself.
MOST_BYTES_TO_READ = 2**21


def exported_specs(request: Request, solved: Mapping[str, Sequence[Record]], solver: Solver) -> list[str]:
    """`solved` has the earlier environments of the same stage, by kind."""
    recipe = request.stage.recipe
    if request.kind == "build" or (request.kind == "host" and recipe.is_extension):
        return []
    kinds: dict[str, tuple[str, ...]] = {"build": ("strong",)}
    if request.kind == "test":
        kinds = {"host": ("noarch",)} if recipe.noarch else kinds | {"host": ("weak", "strong")}
    silenced = set(map(required_name, recipe.texts("build", "ignore_run_exports_from")))
    specs: list[str] = []
    for kind, strengths in kinds.items():
        named = set(map(required_name, recipe.requirements(kind))) - silenced
        specs += _exports([record for record in solved[kind] if record.name in named], strengths, solver)
    ignored = {recipe.name, *map(required_name, recipe.texts("build", "ignore_run_exports"))}
    specs = [spec for spec in specs if spec_name(spec) not in ignored]
    if request.kind == "test" and not recipe.noarch:
        # Python is too large to be read for this, and no other environment holds the package.
        python = (record for record in solved["host"] if record.name == "python")
        constraints = (spec for record in python for spec in record.index.get("constrains", ()))
        specs += [spec for spec in constraints if spec_name(spec) == "python_abi"]
    return specs


def exported_to_ours(request: Request, store: LockStore, solver: Solver) -> Iterator[str]:
    """What the project's own packages in this environment will depend on, beyond what their recipes say."""
    for other in request.stage.installed_with(
        *(("run", "test") if request.kind == "test" else (request.kind,))
    ):
        locked = store.stored(other.main)[1].environments
        solved = {kind: locked.get(other.name_in_lock(kind), []) for kind in ("build", "host")}
        yield from exported_specs(replace(request, stage=other, kind="test"), solved, solver)


def _exports(records: Sequence[Record], strengths: Sequence[str], solver: Solver) -> Iterator[str]:
    small = [record for record in records if record.index.get("size", 0) <= MOST_BYTES_TO_READ]
    for path in solver.fetch(small):
        exports = read_metadata(path).run_exports
        yield from (spec for strength in strengths for spec in exports.get(strength, ()))

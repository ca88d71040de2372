"""Writes the recipe that an engine reads: rendered, with its build string, and with one variant."""

import copy
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from channelsmith.package.build_string import BuildString
from channelsmith.plan.inputs import recipe_files, script_pins, shared_files
from channelsmith.plan.jobs import Job, run_requirements
from channelsmith.plan.render import with_serial
from channelsmith.plan.requirements import PIN_LATER, required_name
from channelsmith.project import RECIPE_FILES, Project
from channelsmith.project.builtin import SHARED_FOLDER
from channelsmith.util.yamlio import dump_yaml

_JINJA_OPENING = re.compile(r"\{(?=[{%#])")
_DEFERRED_PIN = re.compile(rf"\S+ {PIN_LATER}(\(.*\))")


def final_meta(project: Project, job: Job, key: str, serial: int) -> dict[str, Any]:
    """The job's rendered recipe with its build number, build string and the stack's weight."""
    meta = copy.deepcopy(with_serial(project, job.recipe, serial).meta)
    build = meta["build"] = {name: value for name, value in (meta.get("build") or {}).items() if value}
    build["number"] = serial
    build.setdefault("string", str(BuildString(job.stack_tag, key, serial)))
    mutex = f"{project.config.name}-stack"
    weight = job.recipe.stack.weight
    if weight and mutex in (job.recipe.name, *map(required_name, run_requirements(job))):
        # Solvers take the build with the fewest tracked features, whatever its version.
        weights = [f"{project.config.name}_weight_{number + 1}" for number in range(weight)]
        build["track_features"] = [*job.recipe.texts("build", "track_features"), *weights]
    return meta


def variant_config(job: Job) -> str:
    pins = script_pins(job) | ({} if job.recipe.noarch else {"target_platform": job.platform.subdir})
    return dump_yaml({key: [value] for key, value in pins.items()}, sort_keys=True)


def _typed(value: Any, key: str = "") -> Any:
    """Gives YAML types back to text, as conda-build would take "false" for true."""
    if isinstance(value, dict):
        return {name: _typed(item, name) for name, item in value.items() if item is not None}
    if isinstance(value, str) and key in ("script", "commands"):
        return [value]
    if isinstance(value, str) and value.lower() in ("true", "false"):
        return value.lower() == "true"
    return value


def meta_text(meta: Mapping[str, Any]) -> str:
    """A rendered recipe for conda-build to read. What still looks like Jinja is the recipe's own text."""
    text = _JINJA_OPENING.sub('{{ "{" }}', dump_yaml(_typed(meta)))
    return _DEFERRED_PIN.sub(r"{{ pin_compatible\1 }}", text)


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
        if content.startswith(b"#!"):
            (folder / name).chmod(0o755)


def stage_recipe(job: Job, generated: Mapping[str, str], root: Path) -> Path:
    """Write the recipe and `generated` under `root`, beside just the shared logic that its key covers."""
    folder = root / job.name
    own = {name: content for name, content in recipe_files(job).items() if name not in RECIPE_FILES}
    own |= {name: text.encode(errors="surrogateescape") for name, text in generated.items()}
    write_files(folder, own)
    write_files(root / SHARED_FOLDER, shared_files(job))
    return folder

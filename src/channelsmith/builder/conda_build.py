"""The engines that read a meta.yaml: conda-build, and boa, which is conda-build with mamba's solver."""

import copy
import re
from pathlib import Path

from channelsmith.builder.engine import Task
from channelsmith.builder.engine_recipe import engine_variant_config, meta_text, stage_recipe
from channelsmith.conda import store_entry
from channelsmith.conda.store import fill_conda_cache
from channelsmith.conda.tools import build_tools, installed_tool
from channelsmith.plan.build_keys import as_list
from channelsmith.project import variants
from channelsmith.util.files import write_json

_LAUNCHER = Path(__file__).with_name("launcher.py")


def _stage(task: Task) -> Path:
    """Write the recipe folder that the engine reads, and return it."""
    meta = copy.deepcopy(task.meta)
    for entry in (meta, *meta.get("outputs", ())):
        entry["build"]["script_env"] = [*as_list(entry["build"].get("script_env")), *task.script_env]
    files = {"meta.yaml": meta_text(meta), variants.FILE_NAME: engine_variant_config(task.job)}
    return stage_recipe(task.job, files, task.space.folder / "recipes")


def _run(task: Task, tools: Path, program: str) -> Path | None:
    packages, settings = task.space.folder / "packages", task.space.folder / "launcher.json"
    fill_conda_cache(packages, task.space.channel, task.packages)
    reuse = {"module": store_entry.__file__, "folder": str(task.space.environments), "seals": task.seals}
    write_json(settings, reuse)
    condarc = {
        "pkgs_dirs": [str(packages)],
        "conda_build": {"pkg_format": "2"},
        # Otherwise each build script starts conda once more, to activate an environment that it never uses.
        "auto_activate_base": False,
        # The checks read every file of every package, and only warn.
        "safety_checks": "disabled",
    }
    folder = task.engine_folder("_build_env")
    command: list[str | Path] = [
        *(tools / "bin" / "python", "-P", _LAUNCHER, settings, tools / "bin" / program),
        _stage(task),
        *("--croot", folder, "--no-build-id"),
        *("--override-channels", "--channel", task.space.channel.as_uri()),
        # The package is compressed again when it is normalised.
        *("--zstd-compression-level", "1"),
        *("--no-anaconda-upload", "--no-include-recipe", "--quiet"),
        *([] if task.job.tested_by_engine else ["--no-test"]),
    ]
    # conda-build puts each value between double quotes in a script, without escaping it.
    quoted = {name: re.sub(r'[$`"\\]', r"\\\g<0>", value) for name, value in task.script_env.items()}
    return task.run(command, task.environment(tools, condarc) | quoted, folder)


def run_conda_build(task: Task) -> Path | None:
    """Build with conda-build. Returns the folder of its packages, or None if the build failed."""
    tools = build_tools(offline=task.offline)
    return _run(task, tools, "conda-build")


def run_boa(task: Task) -> Path | None:
    """Build with boa. Returns the folder of its packages, or None if the build failed."""
    tools = installed_tool("boa", offline=task.offline)
    return _run(task, tools, "conda-mambabuild")

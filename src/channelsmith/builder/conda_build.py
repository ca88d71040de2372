"""The engines that read a meta.yaml: conda-build, and boa, which is conda-build with mamba's solver."""

import re
import shlex
from pathlib import Path

from channelsmith.builder.engine import Task
from channelsmith.builder.engine_recipe import meta_text, stage_recipe, variant_config
from channelsmith.conda.tools import build_tools, installed_tool
from channelsmith.project import variants

_LAUNCHER = Path(__file__).with_name("launcher.py")


def _stage(task: Task) -> Path:
    """Write the recipe folder that the engine reads, and return it."""
    job, root = task.job, task.space.folder / "recipes"
    passed_on = [*job.recipe.texts("build", "script_env"), *task.script_env]
    build = task.meta["build"] | {"script_env": passed_on}
    # A recipe.yaml's script may call a build.sh, but conda-build refuses to have both in its folder.
    hides_file = "script" in build and (job.recipe.folder / "build.sh").exists()
    if hides_file:
        whole = stage_recipe(job, {}, task.space.folder / "whole")
        build["script"] = [f"export RECIPE_DIR={shlex.quote(str(whole))}", *build["script"]]
    text = meta_text(task.meta | {"build": build})
    folder = stage_recipe(job, {"meta.yaml": text, variants.FILE_NAME: variant_config(job)}, root)
    if hides_file:
        (folder / "build.sh").unlink()
    return folder


def _run(task: Task, tools: Path, program: str) -> Path | None:
    condarc = {
        "pkgs_dirs": [str(task.space.package_cache)],
        "conda_build": {"pkg_format": "2"},
        # Otherwise each build script starts conda once more, to activate an environment that it never uses.
        "auto_activate_base": False,
        # The checks read every file of every package, and only warn.
        "safety_checks": "disabled",
    }
    folder = task.engine_folder("_build_env")
    command: list[str | Path] = [
        *(tools / "bin" / "python", "-P", _LAUNCHER, tools / "bin" / program),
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
    """Build with conda-build. Returns the package, or None if the build failed."""
    tools = build_tools(offline=task.offline)
    return _run(task, tools, "conda-build")


def run_boa(task: Task) -> Path | None:
    """Build with boa. Returns the package, or None if the build failed."""
    tools = installed_tool("boa", offline=task.offline)
    return _run(task, tools, "conda-mambabuild")

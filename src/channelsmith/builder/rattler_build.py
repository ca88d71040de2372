"""The rattler-build engine."""

from pathlib import Path

from channelsmith.builder.engine import Task
from channelsmith.builder.engine_recipe import stage_recipe
from channelsmith.builder.rattler_recipe import rattler_files, script_variables
from channelsmith.conda.tools import tool_environment
from channelsmith.util.cache import cache_dir

RATTLER_BUILD = ("rattler-build 0.63.*",)


def rattler_tools(*, offline: bool = False) -> Path:
    return tool_environment("rattler-build", RATTLER_BUILD, offline=offline)


def run_rattler_build(task: Task) -> Path | None:
    job = task.job
    recipe = stage_recipe(job, rattler_files(job, task.meta), task.space.folder / "recipes")
    tools = rattler_tools(offline=task.offline)
    # Scripts inherit this environment: values that the recipe names would be expanded by the shell.
    env = script_variables(job) | task.environment(tools, {})
    # It locks its unpacked packages and checks them by hash, so builds that run at once can share them.
    env["RATTLER_CACHE_DIR"] = str(cache_dir("rattler-build"))
    folder = task.engine_folder(f"bld/rattler-build_{job.recipe.name}/build_env")
    command: list[str | Path] = [
        *(tools / "bin" / "rattler-build", "build", "--recipe", recipe / "recipe.yaml"),
        *("--output-dir", folder, "--no-build-id", "--channel", task.space.channel.as_uri()),
        *([] if job.recipe.noarch else ["--target-platform", job.platform.subdir]),
        # The package is compressed again when it is normalised.
        *("--package-format", "conda:1", "--no-include-recipe", "--ignore-recipe-variants"),
        *("--env-isolation", "none", "--test", "native" if job.tested_by_engine else "skip"),
        *("--log-style", "simple", "--color", "never", "--color-build-log", "--wrap-log-lines", "false"),
    ]
    return task.run(command, env, folder)

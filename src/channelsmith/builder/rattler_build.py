"""The rattler-build engine."""

from pathlib import Path

from channelsmith.builder.engine import Task
from channelsmith.builder.engine_recipe import stage_recipe
from channelsmith.builder.rattler_recipe import rattler_files, script_variables
from channelsmith.builder.recipe_yaml import VARIANT_FILE, recipe_yaml_files
from channelsmith.conda.store import fill_rattler_cache
from channelsmith.conda.tools import installed_tool


def rattler_tools(*, offline: bool = False) -> Path:
    """The environment with rattler-build."""
    return installed_tool("rattler-build", offline=offline)


def run_rattler_build(task: Task) -> Path | None:
    """Build with rattler-build. Returns the folder of its packages, or None if the build failed."""
    job = task.job
    files = (recipe_yaml_files if job.recipe.is_recipe_yaml else rattler_files)(job, task.meta)
    recipe = stage_recipe(job, files, task.space.folder / "recipes")
    variants = ["--variant-config", str(recipe / VARIANT_FILE)] if VARIANT_FILE in files else []
    tools = rattler_tools(offline=task.offline)
    # Scripts inherit these variables. If the recipe listed them, the shell would expand their values.
    env = script_variables(job) | task.environment(tools, {})
    env["RATTLER_CACHE_DIR"] = str(cache := task.space.folder / "packages")
    fill_rattler_cache(cache / "pkgs", task.packages)
    folder = task.engine_folder(f"bld/rattler-build_{job.main.recipe.name}/build_env")
    command: list[str | Path] = [
        *(tools / "bin" / "rattler-build", "build", "--recipe", recipe / "recipe.yaml"),
        *("--output-dir", folder, "--no-build-id", "--channel", task.space.channel.as_uri()),
        *variants,
        *([] if job.is_noarch else ["--target-platform", job.platform.subdir]),
        # The package is compressed again when it is normalised.
        *("--package-format", "conda:1", "--no-include-recipe", "--ignore-recipe-variants"),
        *("--env-isolation", "none", "--test", "native" if job.tested_by_engine else "skip"),
        *("--log-style", "simple", "--color", "never", "--color-build-log", "--wrap-log-lines", "false"),
    ]
    return task.run(command, env, folder)

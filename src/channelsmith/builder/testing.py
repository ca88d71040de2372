"""Runs the `test:` section of a recipe that was built without an engine."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from channelsmith.builder.engine_recipe import exported_pins
from channelsmith.conda.store import Unpacked, link_environment
from channelsmith.plan.jobs import Job
from channelsmith.plan.recipe import in_shell
from channelsmith.util.process import run_logged


def passes_its_test(job: Job, packages: Sequence[Unpacked], folder: Path, log_file: Path) -> bool:
    """Installs the packages, the job's own among them, and runs the test's imports and commands."""
    recipe, prefix, work = job.recipe, folder / "environment", folder / "work"
    work.mkdir(parents=True)
    link_environment(packages, prefix)
    imports = "".join(f"print('import: {name}')\nimport {name}\n" for name in recipe.texts("test", "imports"))
    script = [
        'for hook in "$PREFIX"/etc/conda/activate.d/*.sh; do [ ! -f "$hook" ] || . "$hook"; done',
        "set -e",
        *([f'"$PYTHON" -s -c {shlex.quote(imports)}'] if imports else []),
        "set -x",
        *in_shell(recipe.texts("test", "commands")),
    ]
    (folder / "test.sh").write_text("\n".join(script) + "\n")
    env = exported_pins(job) | {name: os.environ[name] for name in ("LANG", "TMPDIR") if name in os.environ}
    env |= dict.fromkeys(("PREFIX", "CONDA_PREFIX"), str(prefix))
    env |= dict.fromkeys(("SRC_DIR", "HOME"), str(work))
    env |= {
        "PATH": os.pathsep.join([str(prefix / "bin"), os.defpath]),
        "PYTHON": str(prefix / "bin" / "python"),
        "SP_DIR": str(
            max(prefix.glob("lib/python*/site-packages"), key=lambda path: len(str(path)), default="")
        ),
        "RECIPE_DIR": str(recipe.folder),
        "PKG_NAME": recipe.name,
        "PKG_VERSION": recipe.version,
        "SHLIB_EXT": ".so",
    }
    return run_logged(["bash", folder / "test.sh"], log_file, env=env, cwd=work) == 0

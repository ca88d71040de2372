"""Turn the source, in the current folder, into one that compiles its plugin when it is built."""

import ast
import shutil
from pathlib import Path

HERE = Path(__file__).resolve().parent
PACKAGE = Path("nvdiffrast")


def use_built_plugin(ops: Path) -> None:
    """Put our loader in place of the one that compiles, and drop the import that only that one needs."""
    text = ops.read_text(encoding="utf-8")
    lines, statements = text.split("\n"), ast.parse(text).body
    (loader,) = (each for each in statements if getattr(each, "name", "") == "_get_plugin")
    lines[loader.lineno - 1 : loader.end_lineno] = ["from ._built import get_plugin as _get_plugin"]
    for statement in statements:
        if isinstance(statement, ast.Import) and statement.names[0].name.endswith("cpp_extension"):
            lines[statement.lineno - 1] = ""
    ops.write_text("\n".join(lines), encoding="utf-8")
    shutil.copyfile(HERE / "built.py", ops.with_name("_built.py"))


def join_host_code(unit: Path) -> None:
    """One unit, so that PyTorch's headers are parsed once and not nine times."""
    for header in (*PACKAGE.rglob("*.h"), *PACKAGE.rglob("*.hpp")):
        header.write_bytes(b"#pragma once\n" + header.read_bytes())
    files = [*PACKAGE.glob("torch/*.cpp"), *PACKAGE.glob("common/**/*.cpp")]
    without_opengl = sorted(path for path in files if not path.stem.endswith(("_gl", "glutil")))
    unit.write_text("".join(f'#include "{path}"\n' for path in without_opengl))


if __name__ == "__main__":
    use_built_plugin(PACKAGE / "torch" / "ops.py")
    with (PACKAGE / "common" / "common.h").open("ab") as header:
        header.write((HERE / "plain_texel_sums.h").read_bytes())
    join_host_code(Path("host_code.cpp"))
    shutil.copyfile(HERE / "setup_plugin.py", "setup.py")

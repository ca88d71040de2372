"""Make the source, in the current folder, build with today's CUDA and import without torch_sparse."""

import ast
import re
import shutil
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
NATIVE = Path("srcs/cpp/src/quiver")


def ask_for_compute_mode(path: Path) -> None:
    """The source has just made the device in question the current one."""
    text, count = re.subn(rb"\b\w+\.computeMode\b", b"current_compute_mode()", path.read_bytes())
    if count != 1:
        sys.exit(f"error: {path} reads computeMode {count} times, and this recipe knows of one")
    path.write_bytes(text)


def drop_unused_import(path: Path, module: str) -> None:
    text = path.read_text(encoding="utf-8")
    lines, tree = text.split("\n"), ast.parse(text)
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    for statement in tree.body:
        is_it = isinstance(statement, ast.ImportFrom) and statement.module == module
        if is_it and not used & {alias.asname or alias.name for alias in statement.names}:
            lines[statement.lineno - 1] = ""
            path.write_text("\n".join(lines), encoding="utf-8")


def join(unit: str, files: list) -> None:
    Path(unit).write_text("".join(f'#include "{path}"\n' for path in files))


if __name__ == "__main__":
    ask_for_compute_mode(NATIVE / "cuda/quiver_feature.cu")
    for python_file in Path("srcs/python/quiver").rglob("*.py"):
        drop_unused_import(python_file, "torch_sparse")
    shutil.copyfile(HERE / "modern_cuda.cuh", "modern_cuda.cuh")
    shutil.copyfile(HERE / "setup_cuda.py", "setup.py")
    # Two units in place of seven, as nearly all the time goes into PyTorch's headers.
    join(
        "kernels.cu", ["modern_cuda.cuh", NATIVE / "cuda/quiver_sample.cu", NATIVE / "cuda/quiver_feature.cu"]
    )
    join("host_code.cpp", [*sorted(NATIVE.rglob("*.cpp")), NATIVE / "cuda/quiver_comm.cu"])

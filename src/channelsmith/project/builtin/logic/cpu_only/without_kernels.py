"""Runs a setup.py with each CUDAExtension made a CppExtension. prepare.py puts this beside it."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from torch.utils import cpp_extension


def run_setup(setup_file: str, macros: list[str]) -> None:
    def without_macros(flags: list[str]) -> list[str]:
        return [
            flag for flag in flags if not (flag.startswith("-D") and flag[2:].partition("=")[0] in macros)
        ]

    def cpu_extension(name: str, sources: list[str], *arguments: Any, **options: Any) -> Any:
        flags = options.get("extra_compile_args") or []
        options["extra_compile_args"] = without_macros(
            flags.get("cxx", []) if isinstance(flags, dict) else flags
        )
        options["define_macros"] = [
            pair for pair in options.get("define_macros") or [] if pair[0] not in macros
        ]
        kept = [source for source in sources if not str(source).endswith(".cu")]
        return cpp_extension.CppExtension(name, kept, *arguments, **options)

    cpp_extension.CUDAExtension = cpu_extension
    code = compile(Path(setup_file).with_name("_cuda_setup.py").read_bytes(), setup_file, "exec")
    exec(code, {"__name__": "__main__", "__file__": setup_file})

"""The stock project, and new projects made from it."""

import errno
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from channelsmith.project import CONFIG_FILE, variants
from channelsmith.util.errors import ChannelsmithError, InputError

STOCK_PARTS = (Path("recipes"), Path(variants.FILE_NAME), Path("channel/locks"), CONFIG_FILE)
_IGNORED = "/channel/dist/"


def stock_folder() -> Path:
    """The example project that `init` copies: inside the installed package, or else the checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "stock" if (package / "stock").is_dir() else package.parents[1]


def create_project(folder: Path) -> None:
    """Writes a new project into `folder`, with the example recipes and stacks. A failure leaves nothing."""
    if taken := [str(part) for part in STOCK_PARTS if (folder / part).exists()]:
        raise ChannelsmithError(
            f"{folder} already holds {', '.join(taken)}", "Nothing was changed. Name another folder."
        )
    try:
        with ExitStack() as undo:
            for source in _stock_files():
                target = folder / source.relative_to(stock_folder())
                _make_folder(target.parent, undo)
                undo.callback(target.unlink, missing_ok=True)
                shutil.copyfile(source, target)
                if source.stat().st_mode & stat.S_IXUSR:
                    shutil.copymode(source, target)
            _ignore_output(folder / ".gitignore", undo)
            undo.pop_all()
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        raise ChannelsmithError(
            f"cannot write the project in {folder}: {error.strerror}",
            "Nothing was changed." + (" Free some space, and run the command again." if is_full else ""),
        ) from error


def _stock_files() -> Iterator[Path]:
    for part in STOCK_PARTS:
        source = stock_folder() / part
        for path in sorted(source.rglob("*")) if source.is_dir() else [source]:
            if path.is_file() and "__pycache__" not in path.relative_to(source).parts:
                yield path


def _make_folder(folder: Path, undo: ExitStack) -> None:
    if folder.is_file():
        raise InputError(f"{folder} is a file, not a folder")
    if not folder.exists():
        _make_folder(folder.parent, undo)
        folder.mkdir()
        undo.callback(folder.rmdir)


def _ignore_output(ignore_file: Path, undo: ExitStack) -> None:
    is_new = not ignore_file.exists()
    with ignore_file.open("a") as stream:
        undo.callback(ignore_file.unlink if is_new else partial(os.truncate, ignore_file, stream.tell()))
        stream.write(f"\n{_IGNORED}\n" if stream.tell() else f"{_IGNORED}\n")

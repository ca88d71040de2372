"""What NVIDIA's own tool finds in a package, as a check on our audit."""

import re
import subprocess
from pathlib import Path

from engine_projects import files_of

from channelsmith.conda.tools import tool_environment


def elf_files(package, folder):
    """Writes the package's programs and libraries into `folder`."""
    found = {
        name: content for name, content in files_of(Path(package)).items() if content.startswith(b"\x7fELF")
    }
    for name, content in found.items():
        (folder / Path(name).name).write_bytes(content)
    return [folder / Path(name).name for name in found]


def compiled_for(package, folder):
    """The architectures for which cuobjdump finds machine code, such as "70"."""
    cuobjdump = tool_environment("cuobjdump", ("cuda-cuobjdump 12.*",)) / "bin/cuobjdump"
    listings = [
        subprocess.check_output([cuobjdump, "--list-elf", path], text=True)
        for path in elf_files(package, folder)
    ]
    return set(re.findall(r"sm_(\d+)", "".join(listings)))

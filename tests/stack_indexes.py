"""A small conda-forge on disk and small PyTorch wheels, for the tests of `stack add`."""

import hashlib
import io
import zipfile

from extension_sources import local_registries

from channelsmith.conda.record import Record
from channelsmith.conda.solver import write_index


def _record(name, version, build="0", *depends):
    file = f"{name}-{version}-{build}.conda"
    index = {"name": name, "version": version, "build": build, "build_number": 0, "depends": list(depends)}
    return Record("", "linux-64", file, index | {"sha256": hashlib.sha256(file.encode()).hexdigest()})


def _pytorch(version, kind, python, gcc, *depends):
    build = f"{kind}py{python.replace('.', '')}_h0_0"
    return _record("pytorch", version, build, f"python {python}.*", f"libstdcxx >={gcc}", *depends)


def _torchvision(version, kind, python, pytorch):
    return _record("torchvision", version, f"{kind}_py{python}", f"python {python}.*", f"pytorch {pytorch}")


def conda_forge_records():
    cudas = ("12.1", "12.6", "12.9", "13.0")
    return [
        *(_record("python", f"3.{minor}.1") for minor in range(9, 15)),
        *(_record(name, "1") for name in ("pip", "libcublas-dev", "libcusolver-dev", "libcusparse-dev")),
        *(_record(name, "1") for name in ("cuda-cudart-dev", "filelock", "pillow")),
        *(_record("numpy", version) for version in ("1.26", "2.1")),
        _record("libstdcxx", "15.1"),
        _record("newmath", "1", "0", "__glibc >=2.28"),
        *(_record(f"{name}_linux-64", f"{major}.1") for name in ("gcc", "gxx") for major in range(10, 16)),
        *(_record("sysroot_linux-64", glibc) for glibc in ("2.12", "2.17", "2.28", "2.34")),
        *(_record("cuda-version", cuda) for cuda in cudas),
        *(_record("cuda-nvcc_linux-64", f"{cuda}.1") for cuda in cudas if cuda != "12.9"),
        # A package may accept fewer compilers than its nvcc does.
        _record("cuda-nvcc_linux-64", "12.9.1", "0", "gcc_linux-64 <14"),
        _record("cudatoolkit-dev", "11.7.0"),
        _pytorch("2.1.0", "cuda118", "3.10", 11, "__cuda"),
        _pytorch("2.1.0", "cpu_", "3.10", 12),
        _pytorch("2.7.0", "cpu_", "3.12", 13),
        *(_pytorch("2.7.1", "cpu_mkl_", python, 13) for python in ("3.11", "3.12", "3.13")),
        _pytorch("2.7.1", "cuda126_", "3.12", 13, "__cuda", "cuda-version >=12.6,<13"),
        _pytorch("2.7.1", "cuda129_", "3.12", 14, "__cuda", "cuda-version >=12.9,<13"),
        _pytorch("2.8.0", "cpu_", "3.12", 14, "withdrawn"),
        _pytorch("2.10.0", "cuda130_", "3.13", 14, "__cuda", "newmath"),
        _pytorch("2.14.1", "cpu_", "3.13", 15, "newmath"),
        _torchvision("0.9.1", "cpu", "3.13", "<3"),
        _torchvision("0.22.0", "cpu", "3.11", ">=2.7.1,<2.8"),
        _torchvision("0.22.1", "cuda126", "3.12", ">=2.7.1,<2.8 cuda126*"),
    ]


def local_indexes(folder):
    """The environment in which conda-forge holds the records above, and pip's index is folder/index."""
    env = local_registries(folder)
    write_index(folder / "channels/conda-forge", ["linux-64"], conda_forge_records())
    return env


def torch_files(cuda, *, cxx11_abi, kernels="sm_50 sm_70 sm_80 sm_90"):
    """The files by which a PyTorch wheel tells how it was built."""
    string = "RKNSt7__cxx1112basic_stringIcEE" if cxx11_abi else "RKSs"
    return {
        "torch/version.py": f"cuda = {cuda!r}\n",
        "torch/lib/libc10.so": f"\0_ZN3c105ErrorC1E{string}\0",
        "torch/lib/libtorch_python.so": f"\0{kernels}\0",
    }


def wheel(name, version, python, requires=(), files=None, glibc="2_28", arch="x86_64"):
    """A wheel's file name and content."""
    tag = f"cp{python.replace('.', '')}"
    tag = f"{tag}-{tag}-manylinux_{glibc}_{arch}"
    needs = "".join(f"Requires-Dist: {each}\n" for each in requires)
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}"
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for path, text in {
            f"{name}/__init__.py": "",
            f"{name}-{version}.dist-info/METADATA": metadata,
            f"{name}-{version}.dist-info/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n",
            **(files or {}),
        }.items():
            archive.writestr(path, text)
    return f"{name}-{version}-{tag}.whl", content.getvalue()


def index_files(wheels):
    """A simple index of these wheels, by path. It has a page for torch and one for torchvision."""
    files = {"torch/": b"", "torchvision/": b""}
    for file, content in wheels:
        page = f"{file.partition('-')[0].replace('_', '-')}/"
        link = (
            f'<a href="{file.replace("+", "%2B")}#sha256={hashlib.sha256(content).hexdigest()}">{file}</a>\n'
        )
        files[page] = files.get(page, b"") + link.encode()
        files[page + file] = content
    return files


def write_wheel_index(folder, wheels):
    for path, content in index_files(wheels).items():
        target = folder / (f"{path}index.html" if path.endswith("/") else path)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content)

# The conflicts that `check` finds with diagnose/check/data/compatibility.yaml. catalogue.py describes the fields.
gcc-too-new-for-cuda:
  what: GCC is too new for the CUDA toolkit
  why: nvcc checks the version of its host compiler, and refuses one that is newer than it knows.
  cause: GCC {gcc} is too new for CUDA {cuda}, whose nvcc accepts GCC {newest} at most.
  fix: Use GCC {working_gcc} or older[[, or CUDA {newer_cuda}]].
  source: the CUDA table
gcc-too-old-for-cuda:
  what: GCC is too old for the CUDA toolkit
  why: nvcc does not support it as a host compiler.
  cause: GCC {gcc} is too old for CUDA {cuda}.
  fix: Use GCC {oldest} or later.
  source: the CUDA table
gcc-headers-break-nvcc:
  what: nvcc accepts this GCC but cannot parse its std::function
  why: Any CUDA file that includes that header fails to compile. This is a warning when GCC's minor version is not
    given.
  cause: The nvcc of CUDA {cuda} cannot parse the C++ library of GCC {broken} and later ("parameter packs not
    expanded"), and this is GCC {gcc}.
  fix: Use GCC {working_gcc}, or CUDA {fixed_cuda} or later.
  source: the CUDA table
gcc-too-old-for-pytorch:
  what: GCC is too old for PyTorch
  why: PyTorch's headers check the compiler's version and stop the build.
  cause: GCC {gcc} is too old for the headers of PyTorch {pytorch}.
  fix: Use GCC {oldest} or later.
  source: the PyTorch table
cuda-lacks-architecture:
  what: The toolkit cannot compile for a GPU architecture
  why: Each CUDA release supports a fixed range of GPUs, and nvcc refuses the others.
  cause: CUDA {cuda} cannot compile for GPU architecture {architecture}.
  fix: Use CUDA {cuda_versions}, or drop {architecture} from the architectures.
  source: the CUDA table
cuda-lacks-platform:
  what: The toolkit was never released for the platform
  why: There is no nvcc or CUDA runtime of that version to build or run with.
  cause: There is no CUDA {cuda} for {platform}, where CUDA ends at {last_cuda}.
  fix: Use CUDA {last_cuda} or older.
  source: the CUDA table
no-cuda-fits:
  what: No toolkit suits the GPU architectures, the platform and PyTorch at once
  why: Each of them allows only a range of CUDA releases, and the ranges do not overlap.
  cause: No CUDA release both compiles for GPU architecture {architectures} and suits {others}.
  fix: Change one of them, or split the GPUs over two stacks.
  source: the CUDA and PyTorch tables
gcc-lacks-standard:
  what: GCC is too old for the C++ standard
  why: It refuses the -std option, or lacks that standard's features.
  cause: GCC {gcc} cannot compile C++{standard}[[, which PyTorch {needed_by} needs]].
  fix: Use GCC {oldest} or later.
  source: the standards table
cuda-lacks-standard:
  what: nvcc is too old for the C++ standard
  why: It refuses the -std option.
  cause: The nvcc of CUDA {cuda} cannot compile C++{standard}[[, which PyTorch {needed_by} needs]].
  fix: Use CUDA {oldest} or later.
  source: the standards table
standard-too-old-for-pytorch:
  what: PyTorch's headers need a later C++ standard
  why: They use language features that the older standard lacks.
  cause: C++{cxx_standard} is older than the C++{standard} that the headers of PyTorch {pytorch} are written for.
  fix: Compile with -std=c++{standard}.
  source: the PyTorch table
pytorch-cuda-mismatch:
  what: The toolkit's major version differs from PyTorch's
  why: PyTorch refuses to build extensions with such a toolkit. This is a warning where a builder other than upstream
    may offer the pair.
  cause: PyTorch {pytorch} is built for CUDA {built}, and compiles extensions only with a toolkit of its own major
    version, which CUDA {cuda} is not.
  fix: Use the toolkit that torch.version.cuda names, or a PyTorch built for CUDA {cuda}.
  source: the PyTorch table; _check_cuda_version in torch/utils/cpp_extension.py
pytorch-cuda-minor-mismatch:
  severity: warning
  what: The toolkit's minor version differs from PyTorch's
  why: PyTorch warns about this, but the extension usually works.
  cause: PyTorch {pytorch} is built for CUDA {built}, not {cuda}. A different minor version usually works.
  fix: Prefer the toolkit that torch.version.cuda names. If somebody else built this PyTorch for CUDA {cuda}, ignore this.
  source: the PyTorch table; _check_cuda_version in torch/utils/cpp_extension.py
pytorch-lacks-cuda:
  what: A CUDA extension is built against a CPU-only PyTorch
  why: The extension links against PyTorch's CUDA libraries, which that build does not have.
  cause: This PyTorch {pytorch} is a CPU-only build, so an extension for CUDA {cuda} has nothing to link against.
  fix: Install a CUDA build of PyTorch.
  source: CUDAExtension in torch/utils/cpp_extension.py
pytorch-lacks-platform:
  what: The builder has no PyTorch for the platform
  why: There is no PyTorch to build against.
  cause: This builder's PyTorch exists for {platforms}, not for {platform}.
  fix: Take PyTorch from another builder, such as Open-CE or Debian.
  source: the PyTorch table
python-too-old-for-pytorch:
  what: Python is too old for PyTorch
  why: This PyTorch release has dropped support for it.
  cause: PyTorch {pytorch} no longer runs on Python {python}.
  fix: Use Python {oldest} to {newest}.
  source: the PyTorch table
python-too-new-for-pytorch:
  what: Python is too new for PyTorch
  why: Upstream did not build this release for it. This is a warning where another builder may offer the pair.
  cause: Python {python} is too new for PyTorch {pytorch}, which upstream built for Python {oldest} to {newest}.
  fix: Use Python {newest} or older, or a later PyTorch.
  source: the PyTorch table
cxx11-abi-mismatch:
  what: The C++ ABI differs from PyTorch's
  why: The extension builds, then fails to load with an undefined symbol. This is a warning when the answer depends on
    who built PyTorch and that is not given.
  cause: "{builder} PyTorch {pytorch} uses C++11 ABI {expected}, so an extension built with ABI {cxx11_abi} fails to
    load with an undefined symbol."
  fix: Compile with -D_GLIBCXX_USE_CXX11_ABI={expected}, or leave the flag to PyTorch.
  source: the PyTorch table
version-not-known:
  severity: warning
  what: The compatibility tables do not list a version
  why: Conflicts that involve this version may go unnoticed.
  cause: "{version} is not known: the tables cover the releases from {known}. Nothing is assumed about it."
  fix: Check the number, and read that release's notes. A later channelsmith may know it.
  source: the tables

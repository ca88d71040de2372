# The wording of each conflict that conflicts.py finds in compatibility.yaml.
gcc-too-new-for-cuda:
  summary: nvcc refuses this GCC as its host compiler.
  cause: GCC {gcc} is too new for CUDA {cuda}, whose nvcc accepts GCC {newest} at most.
  fix: Use GCC {safe} or older{other_way}.
  source: the CUDA table
gcc-too-old-for-cuda:
  summary: GCC is older than the toolkit supports.
  cause: GCC {gcc} is too old for CUDA {cuda}.
  fix: Use GCC {oldest} or later.
  source: the CUDA table
gcc-headers-break-nvcc:
  summary: nvcc accepts this GCC but cannot parse its std::function. A warning when GCC's minor version is not given.
  cause: The nvcc of CUDA {cuda} cannot parse the C++ library of GCC {broken} and later ("parameter packs not
    expanded"), and this is GCC {gcc}.
  fix: Use GCC {safe}, or CUDA {fixed} or later.
  source: the CUDA table
gcc-too-old-for-pytorch:
  summary: PyTorch's headers refuse this GCC.
  cause: GCC {gcc} is too old for the headers of PyTorch {pytorch}.
  fix: Use GCC {oldest} or later.
  source: the PyTorch table
cuda-lacks-architecture:
  summary: The toolkit cannot compile for a GPU architecture.
  cause: CUDA {cuda} cannot compile for GPU architecture {architecture}.
  fix: Use CUDA {able}, or drop {architecture} from the architectures.
  source: the CUDA table
cuda-lacks-platform:
  summary: The toolkit was never released for the platform.
  cause: There is no CUDA {cuda} for {platform}, where CUDA ends at {last}.
  fix: Use CUDA {last} or older.
  source: the CUDA table
no-cuda-fits:
  summary: No toolkit suits the GPU architectures, the platform and PyTorch at once.
  cause: No CUDA release both compiles for GPU architecture {architectures} and suits {others}.
  fix: Change one of them, or split the GPUs over two stacks.
  source: the CUDA and PyTorch tables
gcc-lacks-standard:
  summary: GCC predates the C++ standard.
  cause: GCC {gcc} cannot compile C++{standard}{reason}.
  fix: Use GCC {oldest} or later.
  source: the standards table
cuda-lacks-standard:
  summary: nvcc predates the C++ standard.
  cause: The nvcc of CUDA {cuda} cannot compile C++{standard}{reason}.
  fix: Use CUDA {oldest} or later.
  source: the standards table
standard-too-old-for-pytorch:
  summary: PyTorch's headers need a later C++ standard.
  cause: C++{cxx_standard} is older than the C++{standard} that the headers of PyTorch {pytorch} are written for.
  fix: Compile with -std=c++{standard}.
  source: the PyTorch table
pytorch-cuda-mismatch:
  summary: The toolkit's major version is not PyTorch's. A warning where another builder may offer the pair.
  cause: PyTorch {pytorch} is built for CUDA {built}, and compiles extensions only with a toolkit of its own major
    version, which CUDA {cuda} is not.
  fix: Use the toolkit that torch.version.cuda names, or a PyTorch built for CUDA {cuda}.
  source: the PyTorch table; _check_cuda_version in torch/utils/cpp_extension.py
pytorch-cuda-minor-mismatch:
  severity: warning
  summary: The toolkit's minor version is not PyTorch's.
  cause: PyTorch {pytorch} is built for CUDA {built}, not {cuda}. A different minor version usually works.
  fix: Prefer the toolkit that torch.version.cuda names. If somebody else built this PyTorch for CUDA {cuda}, all is well.
  source: the PyTorch table; _check_cuda_version in torch/utils/cpp_extension.py
pytorch-lacks-cuda:
  summary: A CUDA extension cannot link against a CPU-only PyTorch.
  cause: This PyTorch {pytorch} is a CPU-only build, so an extension for CUDA {cuda} has nothing to link against.
  fix: Install a CUDA build of PyTorch.
  source: CUDAExtension in torch/utils/cpp_extension.py
pytorch-lacks-platform:
  summary: The builder has no PyTorch for the platform.
  cause: This builder's PyTorch exists for {platforms}, not for {platform}.
  fix: Take PyTorch from another builder, such as Open-CE or Debian.
  source: the PyTorch table
python-too-old-for-pytorch:
  summary: PyTorch has dropped this Python.
  cause: PyTorch {pytorch} no longer runs on Python {python}.
  fix: Use Python {oldest} to {newest}.
  source: the PyTorch table
python-too-new-for-pytorch:
  summary: PyTorch predates this Python. A warning where another builder may offer the pair.
  cause: Python {python} is too new for PyTorch {pytorch}, which its makers built for Python {oldest} to {newest}.
  fix: Use Python {newest} or older, or a later PyTorch.
  source: the PyTorch table
cxx11-abi-mismatch:
  summary: The C++ ABI is not PyTorch's. A warning when it depends on a builder that is not given.
  cause: "{whose} PyTorch {pytorch} uses C++11 ABI {expected}, so an extension built with ABI {cxx11_abi} fails to
    load with an undefined symbol."
  fix: Compile with -D_GLIBCXX_USE_CXX11_ABI={expected}, or leave the flag to PyTorch.
  source: the PyTorch table
version-not-known:
  severity: warning
  summary: The tables have no row for a version.
  cause: "{what} is not known: the tables hold the releases from {known}. Nothing is assumed about it."
  fix: Check the number, and the release's own notes. A later channelsmith may know it.
  source: the tables

# The form `symbol` is matched after demangling.
cuda13-template-stub:
  summary: CUDA 13 hides kernel templates that another file instantiates.
  source: the linker; nvcc
  signs:
    - {symbol: 'void [\w:]+<.*', near: 'hidden symbol|cudafe1|tmpxft_', from_cuda: 13}
    - {symbol: 'void (?!at::|c10::|torch::)[\w:]+<.*', near: 'undefined reference', needs: cuda, from_cuda: 13}
    - {line: 'hidden symbol _Z\w+I\w+ isnt defined|against undefined hidden symbol _Z\w+I', from_cuda: 13}
    - line: 'error.*static-global-template-stub'
  cause: CUDA 13 changed the linkage and visibility of __global__ template stubs, so a kernel that another source file instantiates no longer links.
  fix: Pass -static-global-template-stub=false to nvcc, or build with CUDA 12.
symbol-abi-mismatch:
  summary: The extension and PyTorch use different C++ string ABIs.
  source: the loader; the linker
  signs:
    - {symbol: &pytorch_symbol '(?!(?:at|c10|torch)::\w+ (?!at::|c10::|torch::))(?:[\w ]+ for |[\w:<>*& ]+ )?(?:c10d?|at|torch|caffe2)::.*', needs: symbol_abi}
  cause: The extension needs {name}, whose std::string is that of _GLIBCXX_USE_CXX11_ABI={symbol_abi}. This points to a
    C++11 ABI mismatch, with a PyTorch[[ {pytorch}]] built with {other_abi}.
  fix: Rebuild the extension against the installed PyTorch with -D_GLIBCXX_USE_CXX11_ABI={other_abi}, or install its build for
    that ABI. torch.compiled_with_cxx11_abi() gives PyTorch's value; if that is {symbol_abi} too, the versions differ, and a rebuild cures that as well.
symbol-pytorch-mismatch:
  summary: The extension was built against another PyTorch version.
  source: the loader; the linker
  signs:
    - symbol: *pytorch_symbol
    - symbol: 'THP?[A-Z]\w+|aoti_torch_\w+|pybind11::detail::type_caster<at::.*'
  cause: The extension needs {name}, which the installed PyTorch[[ {pytorch}]] does not export. It was built against a different PyTorch version, or not linked against PyTorch at all.
  fix: Delete its build folder and rebuild it against the installed PyTorch (pip install --no-build-isolation --no-cache-dir
    --force-reinstall --no-deps), or install the PyTorch version that it was built for. Import torch before it.
symbol-mkl-mismatch:
  summary: MKL 2024.1 dropped a symbol that older PyTorch needs.
  source: the loader
  signs:
    - symbol: 'iJIT_\w+'
  cause: PyTorch needs {name}, which MKL 2024.1 and later no longer bring.
  fix: Install "mkl<2024.1", or a later PyTorch.
symbol-cuda-library-mismatch:
  summary: CUDA libraries of different releases are loaded together.
  source: the loader
  signs:
    - {symbol: '_*(?:nvJitLink|nccl|cublas|cudnn|cusparse|cusolver|curand|cufft|cupti|nvrtc|cuda[A-Z]|cu[A-Z])\w*(?:::.*)?', near: 'undefined symbol|not defined in file'}
    - {symbol: '.*', near: 'version lib(?:cu|nv)\w+\.so'}
    - line: 'version (?P<name>lib(?:cu|nv)\w+\.so[.\d]*) not found'
  cause: "{name} is missing from the CUDA library that was loaded. It belongs to another release than the code that calls it."
  fix: Remove other CUDA toolkits from LD_LIBRARY_PATH, and reinstall PyTorch so that its NVIDIA libraries (nvJitLink, cuBLAS, NCCL)
    match. If the extension itself makes the call, link it against that library.
symbol-python-mismatch:
  summary: The extension was built for another Python.
  source: the loader; pybind11
  signs:
    - {symbol: '_?Py[A-Z_]\w+', near: 'undefined symbol'}
    - line: 'Python version mismatch: module was compiled for Python (?P<built>[\d.]*\d)'
    - library: 'libpython(?P<built>\d\.\d+).*'
  cause: The extension was built for another Python[[ ({built})]] than the one that loads it.
  fix: Rebuild it with this environment's Python, or run it with the Python that it was built for.
libstdcxx-too-old:
  summary: The C++ runtime is older than the compiler that built the extension.
  source: the loader; the linker
  signs:
    - line: 'version (?P<name>(?:GLIBCXX|CXXABI|GCC|GOMP)_[\d.]+) not found'
    - symbol: '(?:std::__throw_\w+|std::__exception_ptr::|__cxa_call_terminate|std::ios_base_library_init).*|.*@+(?:GLIBCXX|CXXABI)_.*'
  cause: The binary needs {name}, and the libstdc++ or other GCC runtime that was loaded is older than the compiler that built it.
  fix: Install a newer one in the environment (libstdcxx-ng from conda-forge) and see that it is found first, or rebuild with an older GCC.
glibc-too-old:
  summary: The system's glibc is older than the one that the binary was built on.
  source: the loader; the linker
  signs:
    - line: 'version GLIBC_(?P<needed>[\d.]+) not found'
    - symbol: '.*@+GLIBC_(?P<needed>[\d.]+)'
  cause: The binary needs glibc {needed}. It was built on a system with a newer glibc than this one has.
  fix: Rebuild it against an older glibc (an older sysroot through c_stdlib_version, an older base image, or on this machine), or
    run it on a newer system. `channelsmith audit` shows what a package needs.
cuda-runtime-missing:
  summary: The extension needs CUDA libraries of a release that is not installed.
  source: the loader
  signs:
    - library: 'lib(?:cudart|cublas|cublasLt|cusparse|cusparseLt|cusolver|curand|cufft|cufile|cupti|cudnn\w*|nccl|nvrtc[\w-]*|nvJitLink|nvToolsExt|nvshmem\w*)\.so.*'
  lookup: {wanted: {'libcudart\.so\.11\.0': '11', 'lib(?:cudart|cublas|nvrtc)\.so\.([\d.]+)': '\1'}}
  cause: The binary needs {name}[[, from CUDA {wanted},]] and the loader cannot find it. It was built for a different CUDA version
    than the environment has[[ (PyTorch is {pytorch})]], or that library is not installed.
  fix: Install or rebuild the extension for the CUDA version in torch.version.cuda. If that is the version it needs, install the
    library (cuda-cudart, cudnn and their kin; cudatoolkit before CUDA 12) or add its folder to LD_LIBRARY_PATH.
driver-library-missing:
  summary: The NVIDIA driver's library is not there.
  source: the loader; the linker
  signs:
    - library: 'lib(?:cuda|nvidia-ml)\.so.*'
    - linked: 'cuda|nvidia-ml'
    - line: 'libcuda\.so cannot found'
  cause: libcuda comes with the NVIDIA driver, and this machine or container has none on its library path.
  fix: Run on a GPU node, and start a container with --gpus all or --nv. To link without a driver, add the toolkit's stubs folder
    (cuda-driver-dev on conda-forge) to LIBRARY_PATH.
pytorch-library-split:
  summary: The extension needs a CUDA library of PyTorch that this build lacks.
  source: the loader; the linker
  signs:
    - library: 'lib(?:torch_cuda\w*|c10_cuda)\.so'
    - linked: 'torch_cuda\w*|c10_cuda'
  cause: The extension needs {name}, which the installed PyTorch[[ {pytorch}]] lacks. That is a CPU-only build, or another version than the extension was built for.
  fix: Install a CUDA build of PyTorch, rebuild the extension against it, and import torch before the extension.
pytorch-not-imported:
  summary: The extension is loaded before torch.
  source: the loader
  signs:
    - library: 'lib(?:c10|torch\w*|shm|caffe2\w*)\.so.*'
  cause: The loader cannot find {name}. PyTorch's libraries are found only once torch has been imported.
  fix: Put `import torch` before the extension's import. If it is there, rebuild the extension against the installed PyTorch.
opengl-library-missing:
  summary: An OpenGL or desktop library is missing on a headless machine.
  source: the loader
  signs:
    - library: 'lib(?:E?GL|OpenGL|GLU|glib-2\.0|gthread-2\.0|SM|Xext|Xrender)\.so.*'
  cause: "{name} is missing, as is usual on servers and in containers."
  fix: Install it (libgl, libegl or glib on conda-forge; libgl1, libegl1 or libglib2.0-0 on Debian). If OpenCV needs it, use opencv-python-headless.
wrong-machine-code:
  summary: A binary is for another processor.
  source: the loader; the linker; the shell
  signs:
    - line: 'Exec format error|wrong ELF class|file in wrong format|Relocations in generic ELF|cannot execute binary file'
    - line: 'incompatible architecture \(have|ELF file data encoding not'
  cause: A program or library was built for another processor architecture, such as x86 on POWER.
  fix: Install or build it for this platform; `channelsmith audit` shows what a package really holds. Delete objects left from another machine.
library-damaged:
  summary: A shared library is cut short, or is not a library.
  source: the loader
  signs:
    - line: '\.so[\w.]*: (?:invalid ELF header|file too short)'
  cause: The file is not a whole shared library. A download or copy was cut short, or it is a Git LFS pointer or for another system.
  fix: Reinstall or rebuild the package that owns it.
library-cannot-be-mapped:
  summary: A library lies on a noexec file system.
  source: the loader
  signs:
    - line: 'failed to map segment from shared object'
  cause: The loader may not map this library. Its folder is mounted noexec, or a limit on virtual memory was reached.
  fix: Point TMPDIR and TORCH_EXTENSIONS_DIR at a folder that allows execution, and check `ulimit -v`.
executable-stack-refused:
  summary: glibc 2.41 refuses a library that asks for an executable stack.
  source: the loader
  signs:
    - line: 'cannot enable executable stack'
  cause: This library asks for an executable stack, which glibc 2.41 and later refuse. Old PyTorch builds do so.
  fix: Upgrade the package, or run `patchelf --clear-execstack` on the library.
static-tls-exhausted:
  summary: A library is loaded too late for its thread-local storage.
  source: the loader
  signs:
    - line: 'cannot allocate memory in static TLS block|cannot load any more object with static TLS'
  cause: The library, often libgomp, needs static thread-local storage, and earlier imports used it up.
  fix: Import torch first, or name that library in LD_PRELOAD.
module-name-mismatch:
  summary: The module's name in C++ is not its file's name.
  source: Python
  signs:
    - line: 'dynamic module does not define (?:module export|init) function(?: \((?P<name>\w+)\))?'
  cause: The library has no entry point[[ {name}]] for the name under which it is imported.
  fix: Write PYBIND11_MODULE(TORCH_EXTENSION_NAME, m), and list that file among the sources. Load a library without Python bindings through torch.ops.load_library.
not-position-independent:
  summary: An object without -fPIC goes into a shared library.
  source: the linker
  signs:
    - line: 'relocation .*recompile with -fPIC'
  cause: An object or static library was compiled without -fPIC, so it cannot go into a shared library.
  fix: Recompile it with -fPIC (nvcc takes -Xcompiler -fPIC; CMake, CMAKE_POSITION_INDEPENDENT_CODE=ON).
binary-too-large:
  summary: The library passes 2 GB.
  source: the linker
  signs:
    - line: 'relocation truncated to fit|relocation overflow|failed to convert GOTPCREL relocation'
  cause: The library has grown past what its relocations can reach, usually through code for many GPU architectures.
  fix: Name fewer architectures in TORCH_CUDA_ARCH_LIST, or pass -Xfatbin -compress-all to nvcc.
defined-twice:
  summary: A symbol is defined in several objects.
  source: the linker
  signs:
    - line: 'multiple definition of (?P<name>[^;]+)'
  cause: "{name} is defined in more than one object. A header defines it, or two sources such as op.cpp and op.cu compile to the same object name."
  fix: Make it inline or extern, list each source once, and give .cpp and .cu files different base names. For old C code, pass -fcommon.
device-link-missing:
  summary: Device code in one file calls into another without a device link.
  source: ptxas; the loader
  signs:
    - line: 'ptxas fatal ?: Unresolved extern function'
    - symbol: '__cudaRegisterLinkedBinary\w*'
  cause: Device code calls a function in another file, which needs separate compilation and a device link step.
  fix: Pass -rdc=true to nvcc and dlink=True to CUDAExtension, or move the function into a header.
conda-linker-clash:
  summary: The linker in conda's compiler_compat folder cannot use the system's libraries.
  source: the linker
  signs:
    - line: 'compiler_compat/ld: (?:cannot find /\S*lib|.*file (?:format )?not recognized|.*@GLIBC_PRIVATE)'
  cause: conda's Python links with its own old ld in compiler_compat, which does not suit the system's compiler.
  fix: Build with conda-forge's compilers, or move compiler_compat/ld aside so that the system's linker is used.
cuda-library-not-linked:
  summary: The linker cannot find a CUDA library.
  source: the linker
  signs:
    - linked: 'cu(?:da\w+|blas\w*|sparse|solver|rand|fft|dnn)|nv\w+|nccl'
  cause: The linker cannot find lib{name}. The development package is missing, or it lies in lib while the build looks in lib64.
  fix: Install the CUDA development packages (cuda-cudart-dev, cuda-libraries-dev), and add the folder that holds lib{name}.so to LIBRARY_PATH.

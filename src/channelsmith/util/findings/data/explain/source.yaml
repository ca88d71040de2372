# catalogue.py describes the fields, and diagnose/explain/rules.py those under `detect`.
standard-too-old:
  what: The build asks for an older C++ standard than the headers need
  why: The build forces a C++ standard older than the C++{needed} that the headers need, usually with a -std flag in setup.py or CMake.
  fix: Change the flag to -std=c++{needed} for both the compiler and nvcc, or remove it; in a recipe, channelsmith-build-extension raises it for you.
    Or use an older PyTorch (C++14 is enough up to 2.0, and C++11 up to 1.4).
  source: PyTorch's, CUB's and Thrust's headers; the compiler
  detect:
    patterns:
      - line: 'error.*(?:C\+\+(?P<needed>\d\d) or later compatible compiler is required|You need C\+\+(?P<also>\d\d) to compile)'
      - line: 'error.*(?:CUB|Thrust|libcu\+\+|CCCL) requires (?:at least )?C\+\+ ?(?P<needed>\d\d)'
      - {line: 'error: (?P<name>optional|variant|string_view|nullopt|\w+_v)(?: in namespace std does not name| is not a member of std)', near: 'torch|c10|ATen|C\+\+17'}
      - {line: 'namespace std has no member (?P<name>optional|variant|string_view|nullopt|\w+_v)\b', near: 'torch|c10|ATen'}
      - {line: 'error: (?P<name>(?:enable_if|decay|conditional|remove_\w+)_t|index_sequence|make_unique) (?:in namespace std|is not a member of std)', near: 'torch|c10|ATen'}
    details: ['You need C\+\+(?P<needed>\d\d) to compile']
    lookup: {needed: {'optional|variant|string_view|nullopt|\w+_v': '17', '.+': '14'}}
thc-removed:
  what: The source uses THC, which PyTorch removed
  why: The source uses {name}, part of the old THC interface, which was removed in PyTorch 1.11.
  fix: Add torch-compat to the recipe's host requirements, port the calls to ATen and c10 (C10_CUDA_CHECK, at::ceil_div,
    CUDACachingAllocator), or build against PyTorch 1.10 or older.
  source: the compiler
  detect:
    patterns:
      - header: 'THC?/.*|THC\w*\.(?:h|cuh)'
      - undeclared: 'THC[A-Z]\w*|THCuda\w*|TH(?:Float|Long|Int|Double)Tensor\w*|THError|THArgCheck'
      - line: 'has no member (?:named )?(?P<name>lazyInitCUDA|getTHCState)'
at-check-removed:
  what: The source uses AT_CHECK
  why: The source uses the macro AT_CHECK, which was removed in PyTorch 1.5.
  fix: Replace AT_CHECK with TORCH_CHECK, add torch-compat to the recipe's host requirements, or use PyTorch 1.4 or older.
  source: the compiler
  detect:
    patterns:
      - undeclared: AT_CHECK
pytorch-too-old-for-source:
  what: The source uses something that this PyTorch does not have yet
  why: The source uses {name}, which came in a later PyTorch than the one installed[[ ({pytorch})]].
  fix: Upgrade PyTorch, or build an older release of the extension.
  source: the compiler
  detect:
    patterns:
      - undeclared: 'TORCH_CHECK|TORCH_LIBRARY\w*|C10_CUDA_KERNEL_LAUNCH_CHECK'
      - header: 'ATen/(?:cuda/Atomic\.cuh|ceil_div\.h|ops/.*|cuda/CUDAGeneratorImpl\.h)|torch/(?:library\.h|csrc/stable/.*|headeronly/.*)'
      - line: 'error: (?P<name>Float8_\w+|kFloat8_\w+) is not a member of (?:at|c10|torch)'
dispatch-on-type:
  what: AT_DISPATCH gets tensor.type()
  why: The source passes tensor.type() to an AT_DISPATCH macro, which releases from PyTorch 2.6 on may refuse.
  fix: Pass tensor.scalar_type() instead, add torch-compat to the recipe's host requirements, or use PyTorch 2.5 or older.
  source: the compiler
  detect:
    patterns:
      - line: 'error.*DeprecatedTypeProperties.*\bto (?:const )?(?:c10|at|torch(?:::headeronly)?)::ScalarType'
      - line: 'error.*scalar_type\(const at::DeprecatedTypeProperties'
half-atomic-missing:
  what: atomicAdd has no overload for PyTorch's half types
  why: The atomicAdd for c10::Half and c10::BFloat16 is in a PyTorch header that this file does not include.
  fix: Include ATen/cuda/Atomic.cuh (THC/THCAtomics.cuh on old PyTorch) or call gpuAtomicAdd, or add torch-compat to the recipe's host requirements.
  source: nvcc
  detect:
    patterns:
      - {line: 'no (?:instance of overloaded function|matching function for call to) atomicAdd', near: '(?:c10|at|headeronly)::(?:Half|BFloat16)'}
atomic-needs-newer-gpu:
  what: atomicAdd on double or half, for a GPU that lacks it
  why: atomicAdd on {name} exists from compute capability {needed}, and the build targets an older GPU[[ ({architecture})]].
  fix: Set TORCH_CUDA_ARCH_LIST to {needed} and later only, or call gpuAtomicAdd from ATen/cuda/Atomic.cuh.
  source: nvcc
  detect:
    patterns:
      - {line: 'no instance of overloaded function atomicAdd', near: 'argument types are: \((?:double|__half2?|half2?|(?:__)?nv_bfloat162?) ?\*'}
    details: ['argument types are: \((?P<name>\w+)']
    lookup: {needed: {'double|.*half2': '6.0', '.*half': '7.0', '.*': '8.0'}}
atomic-defined-twice:
  what: The source defines an atomicAdd that the toolkit has
  why: The source defines its own atomicAdd, which CUDA supplies from compute capability 6.0.
  fix: Put the definition under `#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 600`, or remove it.
  source: nvcc
  detect:
    patterns:
      - line: 'function atomicAdd\(.*has already been defined'
intrinsic-needs-newer-gpu:
  what: An intrinsic or instruction that a target GPU lacks
  why: The source uses a feature[[, {name},]] that needs a newer GPU[[ (compute capability {needed})]][[ (sm_{needed_sm})]] than
    the oldest architecture of this build[[ ({architecture})]].
  fix: Keep only GPUs that have it in TORCH_CUDA_ARCH_LIST[[ ({needed} and later)]][[ (sm_{needed_sm} and later)]], or use a release with a path for older GPUs.
  source: nvcc; ptxas
  detect:
    patterns:
      - undeclared: '__match_(?:any|all)_sync|__nanosleep|__dp[24]a\w*|__reduce_\w+_sync|atomic\w+_(?:block|system)|__h(?:add|sub|mul|fma)2?|nvcuda|wmma'
      - line: '(?:Feature|Instruction|Modifier) (?P<name>.{1,60}?) requires \.target sm_(?P<needed_sm>\d+)'
      - line: 'error.*CUDA (?P<name>atomics|synchronization primitives) are only supported for sm_(?P<needed_sm>\d+)'
      - {line: 'error: name (?:must be a namespace name|followed by :: must be)', near: 'nvcuda|wmma'}
    lookup:
      needed: {'__match.*|__nanosleep|nvcuda|wmma': '7.0', '__dp.*': '6.1', '__reduce.*': '8.0', 'atomic\w+_.*': '6.0', '__h.*': '5.3'}
warp-intrinsic-removed:
  what: A warp intrinsic without _sync, for compute capability 7.0 or later
  why: The source uses {name}, and warp intrinsics without _sync do not exist from compute capability 7.0.
  fix: Call the _sync form with a mask, as in __shfl_down_sync(0xffffffff, value, offset).
  source: nvcc; ptxas
  detect:
    patterns:
      - undeclared: '__(?:shfl(?:_up|_down|_xor)?|ballot|any|all)'
      - line: 'error.*Instruction (?P<name>shfl|vote) without \.sync is not supported'
half-operators-disabled:
  what: The source uses __half operators that PyTorch's flags turn off
  why: The source relies on operators or conversions of __half or bfloat16, which PyTorch turns off with -D__CUDA_NO_HALF_OPERATORS__ and similar flags.
  fix: Add -U__CUDA_NO_HALF_OPERATORS__ and -U__CUDA_NO_HALF_CONVERSIONS__ (or the BFLOAT16 forms) to the nvcc flags, or convert with __half2float.
  source: nvcc
  detect:
    patterns:
      - {line: 'error: (?:no operator \S+ matches these operands|more than one operator)', near: 'operand types are: .{0,40}(?:__half|__nv_bfloat16|\bhalf\b)'}
      - line: 'error: no suitable (?:conversion function|constructor|user-defined conversion).*(?:__half|__nv_bfloat16)'
thrust-include-missing:
  what: The source relies on one Thrust header to include another
  why: The source uses thrust::{name} without including its header. Newer Thrust releases no longer include it indirectly.
  fix: Include the Thrust header of each missing name[[ ({header})]], or use an older CUDA toolkit.
  source: the compiler
  detect:
    patterns:
      - line: 'namespace thrust(?:::THRUST_\w+)? has no member (?P<name>\w+)'
      - line: 'error: (?:no member named )?(?P<name>\w+) (?:is not a member of|in namespace) thrust\b'
    lookup:
      header:
        '(?:stable_|is_)?sort.*': thrust/sort.h
        'device|host|seq|cuda': thrust/execution_policy.h
        '.*_scan.*': thrust/scan.h
        '(?:lower|upper)_bound': thrust/binary_search.h
        '(?:min|max|minmax)_element': thrust/extrema.h
        '(?:make_)?(\w+_iterator)': 'thrust/iterator/\1.h'
        '(?:make_)?(tuple|pair)': 'thrust/\1.h'
        '(transform_reduce|for_each|adjacent_difference|(?:device|host)_(?:vector|ptr)|inner_product|binary_search)': 'thrust/\1.h'
        '(unique|reduce|copy|count|remove|fill|gather|scatter|sequence|transform|partition|find|reverse|merge|replace|distance|shuffle).*': 'thrust/\1.h'
cuda-api-removed:
  what: The source uses something that CUDA 12 or 13 removed
  why: The source uses {name}, which was removed from the CUDA toolkit.
  fix: Port it to {instead}. Or build with an older CUDA toolkit.
  source: the compiler
  detect:
    patterns:
      - line: 'cudaDeviceProp\S*(?: \{aka [^}]*\})? has no member (?:named )?(?P<name>\w+)'
      - line: 'error: (?P<name>texture) is not a template'
      - undeclared: 'cuda(?:Bind|Unbind)Texture\w*|cudaThreadSynchronize|cusparse[SDCZ]csr(?:mm2?|mv|gemm)|texture'
      - line: 'namespace cub(?:::CUB_\w+)? has no member (?P<name>Sum|Max|Min|\w+InputIterator)\b'
    lookup:
      instead:
        '.*[tT]exture.*': texture objects (cudaCreateTextureObject); CUDA 12 removed texture references
        'cudaThread.*': cudaDeviceSynchronize
        'cusparse.*': cusparseSpMM and the other generic calls
        'Sum|Max|Min|.*Iterator': the functors and iterators of cuda::std and Thrust
        '.*': cudaDeviceGetAttribute; CUDA 13 removed several fields of cudaDeviceProp
pybind11-too-old:
  what: A bundled pybind11, or other old code, reads Python's frame objects
  why: This code, usually a bundled pybind11, predates Python 3.11, which made frame objects opaque.
  fix: Use Python 3.10 or older, or update the bundled copy to pybind11 2.10 or later. Then delete the build folder, which still refers to the old Python.
  source: the compiler
  detect:
    patterns:
      - line: 'error.*incomplete (?:class )?type (?:struct )?(?:PyFrameObject|_frame)\b'
      - line: 'error.*(?:PyThreadState|struct _ts).* has no member (?:named )?frame\b'
      - line: 'pybind11.*error.*(?:incomplete (?:class )?type is not allowed|PyCodeObject.* has no member)'
python-api-changed:
  what: Generated or old C code uses Python internals that have changed
  why: The C code uses {name}, an internal that this Python[[ {python}]] no longer has. An old Cython usually generated it.
  fix: Delete the generated .c and .cpp files and regenerate them with a current Cython, or use an older Python.
  source: the compiler
  detect:
    patterns:
      - header: 'longintrepr\.h'
      - line: 'error.* has no member (?:named )?(?P<name>ob_digit|curexc_\w+|exc_(?:type|value|traceback)|tp_print|use_tracing)\b'
      - line: 'too few arguments to function (?:int )?(?P<name>_PyLong_AsByteArray)'
pybind11-nvcc-bug:
  what: The nvcc of CUDA 12.0 to 12.2 mistranslates pybind11's cast.h
  why: Early CUDA 12 releases of nvcc mistranslate pybind11's cast.h when the host compiler is GCC 12.
  fix: Use GCC 11 as the host compiler, a later CUDA toolkit, or pybind11 2.12 or later; or keep torch/extension.h out of .cu files.
  source: GCC, under nvcc
  detect:
    patterns:
      - line: 'pybind11\S*cast\.h.*error: expected template-name before'
standard-include-missing:
  what: The source relies on a standard header that is no longer included indirectly
  why: The source uses {name} without including its header. Newer GCC and CUDA headers no longer include it indirectly.
  fix: 'Add the #include ({header}) to the file, or force it with the compiler''s -include flag.'
  source: the compiler
  detect:
    patterns:
      - undeclared: '(?:std::)?u?int(?:8|16|32|64|ptr)_t|(?:FLT|DBL)_(?:MAX|MIN|EPSILON)'
      - line: '(?:namespace std has no member|error:) (?P<name>u?int(?:8|16|32|64|ptr)_t|numeric_limits|runtime_error)(?:$|\b.*\bstd\b)'
    lookup: {header: {'.*_t': cstdint, 'numeric.*': limits, 'runtime.*': stdexcept, '.*': cfloat}}
pytorch-api-changed:
  what: The source uses a part of PyTorch's C++ interface that this version lacks
  why: The source uses {name}, which the headers of this PyTorch[[ {pytorch}]] do not declare here. The source was written for another version, or lacks an include.
  fix: Build against the PyTorch version that the extension names, take a release of it for your PyTorch, or port the call.
  source: the compiler
  detect:
    patterns:
      - line: 'error: (?P<name>\w+) (?:is not a member of|in namespace) (?:at|c10|torch)\b'
      - line: 'namespace (?:at|c10|torch)(?:::\w+)* has no member (?P<name>\w+)'
      - line: '(?:class|struct) (?:at|c10|torch)::[\w:]+(?: \{aka [^}]*\})? has no member (?:named )?(?P<name>\w+)'
      - header: '(?:ATen|c10|torch/csrc|caffe2)/(?!ATen\.h).*'
pytorch-headers-missing:
  what: PyTorch's include folders are not on the include path
  why: The compiler cannot find {name}, so PyTorch's include folders are not on its path.
  fix: Build with CppExtension or CUDAExtension, or add torch.utils.cpp_extension.include_paths(); in CMake, link against the Torch package.
  source: the compiler
  detect:
    patterns:
      - header: 'torch/\w+\.h|ATen/ATen\.h'
python-headers-missing:
  what: Python's development files are not installed
  why: The compiler cannot find {name}, so Python's development headers are not installed.
  fix: Install python3-dev[[ (python{python}-dev)]] or python3-devel, or use a conda Python, which includes them.
  source: the compiler
  detect:
    patterns:
      - header: 'Python\.h|(?:.*/)?pyconfig\.h'
opengl-headers-missing:
  what: The OpenGL or EGL development files are not installed
  why: The OpenGL part of the extension needs {name}, and its development package is not installed.
  fix: Install libegl-devel and libgl-devel from conda-forge, or libegl1-mesa-dev and libgl1-mesa-dev on Debian and Ubuntu, and rebuild.
  source: the compiler; the linker
  detect:
    patterns:
      - header: '(?:EGL|GL|GLES\d?|KHR)/.*'
      - linked: 'E?GL|OpenGL'
submodule-missing:
  what: A git submodule was not checked out
  why: A bundled dependency is missing[[ ({name})]]. It is usually a git submodule, which a plain clone or an archive leaves empty.
  fix: Run `git submodule update --init --recursive`, or install that library and add its include folder.
  source: the compiler; CMake; setup.py
  detect:
    patterns:
      - header: '(?:glm|cutlass|cute)/.*|.*third_party/.*'
      - line: '(?:[Ee]rror|Could not find).*git submodule update'
      - {line: '^CMake Error.*add_subdirectory', near: 'does not contain a CMakeLists\.txt'}
warnings-as-errors:
  what: -Werror turns a new compiler's warning into an error
  why: The build uses -Werror, and this compiler warns about {name}.
  fix: Add -Wno-error={name} to the flags, or remove -Werror.
  source: GCC
  detect:
    patterns:
      - line: 'error: .*\[-Werror[=,](?:-W)?(?P<name>[\w+-]+)=?\]'

# Patterns by which a source shows how it is built.

# A setup.py that looks for CUDA before it compiles for it.
asks_for_cuda: >-
  cuda\.(?:is_available|device_count|is_built)\(|\bCUDA_HOME\b|\bFORCE_CUDA\b|\bhas_cuda\b|version\.cuda|\(\s*\[?["']nvcc["']\s*[\])]

compiles_at_first_use: 'cpp_extension\.load(?:_inline)?\(|cpp_extension import .*\bload(?:_inline)?\b'

# Headers that cannot be read without a CUDA toolkit.
cuda_header: '(?:c10|ATen)/cuda/.*|cuda(?:_runtime(?:_api)?)?\.h'

# A macro under which C++ code keeps its calls to kernels.
cuda_macro: '(?m)^[ \t]*#[ \t]*(?:if|ifdef|ifndef|elif)\b.*?\b(?!__)(\w*(?:WITH|USE|HAVE|HAS|ENABLE)_(?:CUDA|GPU)|\w*CUDA_ENABLED)\b'

# Constants and environment variables that turn CUDA off, and on.
cpu_switch: '(?i)(?:\w+_)?(?:CPU_ONLY|ONLY_CPU|(?:NO|WITHOUT|DISABLE)_(?:CUDA|GPU))'
cuda_switch: '(?i)(?:\w+_)?(?:WITH|USE|ENABLE|BUILD)_(?:CUDA|GPU)(?:_EXT)?'

# Environment variables without which a setup.py downloads a ready wheel, or compiles nothing.
source_build_switch: '\w+_(?:FORCE_BUILD|WITH_OPS)'

# Findings of `check` that the shared build logic fixes. They need torch-compat only to let the build start.
repaired_by_build: [source-old-standard]

# Every pin, as conda-build variants. The keys under zip_keys hold one value for each stack, in one order.

stack:
  - torch16
  - cpu
  - cuda130
  - cuda129
  - cuda102
  - opence
  - power9

# What the stack's extensions are built for.
accelerator:
  - cpu                    # torch16
  - cpu                    # cpu
  - cuda                   # cuda130
  - cuda                   # cuda129
  - cuda                   # cuda102
  - cuda                   # opence
  - cpu                    # power9

# Where several builds fit a machine, conda takes the lightest.
stack_weight:
  - "2"                    # torch16
  - "1"                    # cpu
  - "0"                    # cuda130
  - "0"                    # cuda129
  - "0"                    # cuda102
  - "0"                    # opence
  - "1"                    # power9

python:
  - "3.8"                  # torch16
  - "3.12"                 # cpu
  - "3.12"                 # cuda130
  - "3.13"                 # cuda129
  - "3.7"                  # cuda102
  - "3.10"                 # opence
  - "3.11"                 # power9

pytorch_builder:
  - makers                 # torch16
  - conda-forge            # cpu
  - makers                 # cuda130
  - conda-forge            # cuda129
  - other                  # cuda102
  - other                  # opence
  - debian                 # power9

pytorch_package:
  - pytorch-upstream       # torch16
  - pytorch                # cpu
  - pytorch-upstream       # cuda130
  - pytorch                # cuda129
  - pytorch                # cuda102
  - pytorch                # opence
  - pytorch-debian         # power9

pytorch_version:
  - "1.6.0"                # torch16
  - "2.10.0"               # cpu
  - "2.11.0"               # cuda130
  - "2.10.0"               # cuda129
  - "1.5.0"                # cuda102
  - "2.0.1"                # opence
  - "1.13"                 # power9

pytorch_build:
  - "torch16_*"            # torch16
  - "cpu_*"                # cpu
  - "cuda130_*"            # cuda130
  - "cuda129_*"            # cuda129
  - "*cuda10.2*"           # cuda102  # [not ppc64le]
  - "*"                    # cuda102  # [ppc64le]
  - "*cuda11.8*"           # opence
  - "power9_*"             # power9

torchvision_package:
  - torchvision-upstream   # torch16
  - torchvision            # cpu
  - torchvision-upstream   # cuda130
  - torchvision            # cuda129
  - torchvision            # cuda102
  - torchvision            # opence
  - None                   # power9

torchvision_version:
  - "0.7.0"                # torch16
  - "0.25.0"               # cpu
  - "0.26.0"               # cuda130
  - "0.25.0"               # cuda129
  - "0.6.0"                # cuda102
  - "0.15.2"               # opence
  - None                   # power9

# The C++ ABI that this PyTorch was built with. A build stops if PyTorch says otherwise.
cxx11_abi:
  - "0"                    # torch16
  - "1"                    # cpu
  - "1"                    # cuda130
  - "1"                    # cuda129
  - "0"                    # cuda102  # [not ppc64le]
  - "1"                    # cuda102  # [ppc64le]
  - "1"                    # opence
  - "1"                    # power9

# Where the compilers come from: conda packages, or Debian's cross toolchain.
toolchain:
  - conda                  # torch16
  - conda                  # cpu
  - conda                  # cuda130
  - conda                  # cuda129
  - conda                  # cuda102
  - conda                  # opence
  - debian                 # power9

c_compiler_version:
  - "8"                    # torch16
  - "14"                   # cpu
  - "14"                   # cuda130
  - "14"                   # cuda129
  - "8"                    # cuda102  # [not ppc64le]
  - "8.2.0"                # cuda102  # [ppc64le]
  - "11"                   # opence
  - "11"                   # power9

cxx_compiler_version:
  - "8"                    # torch16
  - "14"                   # cpu
  - "14"                   # cuda130
  - "14"                   # cuda129
  - "8"                    # cuda102  # [not ppc64le]
  - "8.2.0"                # cuda102  # [ppc64le]
  - "11"                   # opence
  - "11"                   # power9

# The oldest glibc that the packages run on.
c_stdlib_version:
  - "2.17"                 # torch16
  - "2.28"                 # cpu
  - "2.28"                 # cuda130
  - "2.28"                 # cuda129
  - "2.17"                 # cuda102
  - "2.17"                 # opence
  - "2.36"                 # power9

# Where nvcc comes from. A stack's cuda_home, in channel.yaml, turns this into "site".
cuda_provider:
  - None                   # torch16
  - None                   # cpu
  - conda-forge            # cuda130
  - conda-forge            # cuda129
  - cudatoolkit-dev        # cuda102
  - cudatoolkit-dev        # opence
  - debian                 # power9

cuda_compiler_version:
  - None                   # torch16
  - None                   # cpu
  - "13.0"                 # cuda130
  - "12.9"                 # cuda129
  - "10.2"                 # cuda102
  - "11.8"                 # opence
  - "11.8"                 # power9

cuda_arch_list:
  - None                   # torch16
  - None                   # cpu
  - "8.0 9.0+PTX"          # cuda130
  - "7.0 7.5 8.0 9.0 10.0 12.0+PTX" # cuda129
  - "6.0 7.0"              # cuda102
  - "7.0"                  # opence
  - "7.0"                  # power9

zip_keys:
  -
    - stack
    - accelerator
    - stack_weight
    - python
    - pytorch_builder
    - pytorch_package
    - pytorch_version
    - pytorch_build
    - torchvision_package
    - torchvision_version
    - cxx11_abi
    - toolchain
    - c_compiler_version
    - cxx_compiler_version
    - c_stdlib_version
    - cuda_provider
    - cuda_compiler_version
    - cuda_arch_list

# The same on every stack.
c_stdlib:
  - sysroot
cuda_compiler:
  - cuda-nvcc
# Compiles the tests of header-only packages.
test_compiler_version:
  - "14"
# The CUDA runtime that upstream linked its pytorch3d 0.3.0 wheel against.
pytorch3d_wheel_cudatoolkit:
  - "10.1"

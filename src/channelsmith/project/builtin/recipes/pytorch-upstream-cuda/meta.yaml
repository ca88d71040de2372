# The wheels that upstream's PyTorch 2.11.0 pins. It finds their libraries by paths relative to its own.
package:
  name: pytorch-upstream-cuda
  version: "2.11.0"

source:
  - url: pypi://cuda-bindings/cuda_bindings-13.0.3-cp312-cp312-manylinux_2_24_x86_64.manylinux_2_28_x86_64.whl
    sha256: cf41d9e69019939aa15296fa66ea7d3fdb8d2c6383f729f4b1156c8b37808a06
    folder: cuda-bindings
  - url: pypi://cuda-pathfinder/cuda_pathfinder-1.3.3-py3-none-any.whl
    sha256: 9984b664e404f7c134954a771be8775dfd6180ea1e1aef4a5a37d4be05d9bbb1
    folder: cuda-pathfinder
  - url: pypi://cuda-toolkit/cuda_toolkit-13.0.2-py2.py3-none-any.whl
    sha256: b198824cf2f54003f50d64ada3a0f184b42ca0846c1c94192fa269ecd97a66eb
    folder: cuda-toolkit
  - url: pypi://nvidia-cublas/nvidia_cublas-13.1.0.3-py3-none-manylinux_2_27_x86_64.whl
    sha256: ee8722c1f0145ab246bccb9e452153b5e0515fd094c3678df50b2a0888b8b171
    folder: nvidia-cublas
  - url: pypi://nvidia-cuda-cupti/nvidia_cuda_cupti-13.0.85-py3-none-manylinux_2_25_x86_64.whl
    sha256: 4eb01c08e859bf924d222250d2e8f8b8ff6d3db4721288cf35d14252a4d933c8
    folder: nvidia-cuda-cupti
  - url: pypi://nvidia-cuda-nvrtc/nvidia_cuda_nvrtc-13.0.88-py3-none-manylinux2010_x86_64.manylinux_2_12_x86_64.whl
    sha256: ad9b6d2ead2435f11cbb6868809d2adeeee302e9bb94bcf0539c7a40d80e8575
    folder: nvidia-cuda-nvrtc
  - url: pypi://nvidia-cuda-runtime/nvidia_cuda_runtime-13.0.96-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl
    sha256: 7f82250d7782aa23b6cfe765ecc7db554bd3c2870c43f3d1821f1d18aebf0548
    folder: nvidia-cuda-runtime
  - url: pypi://nvidia-cudnn-cu13/nvidia_cudnn_cu13-9.19.0.56-py3-none-manylinux_2_27_x86_64.whl
    sha256: d20e1734305e9d68889a96e3f35094d733ff1f83932ebe462753973e53a572bf
    folder: nvidia-cudnn-cu13
  - url: pypi://nvidia-cufft/nvidia_cufft-12.0.0.61-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl
    sha256: 6c44f692dce8fd5ffd3e3df134b6cdb9c2f72d99cf40b62c32dde45eea9ddad3
    folder: nvidia-cufft
  - url: pypi://nvidia-cufile/nvidia_cufile-1.15.1.6-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl
    sha256: 08a3ecefae5a01c7f5117351c64f17c7c62efa5fffdbe24fc7d298da19cd0b44
    folder: nvidia-cufile
  - url: pypi://nvidia-curand/nvidia_curand-10.4.0.35-py3-none-manylinux_2_27_x86_64.whl
    sha256: 1aee33a5da6e1db083fe2b90082def8915f30f3248d5896bcec36a579d941bfc
    folder: nvidia-curand
  - url: pypi://nvidia-cusolver/nvidia_cusolver-12.0.4.66-py3-none-manylinux_2_27_x86_64.whl
    sha256: 0a759da5dea5c0ea10fd307de75cdeb59e7ea4fcb8add0924859b944babf1112
    folder: nvidia-cusolver
  - url: pypi://nvidia-cusparse/nvidia_cusparse-12.6.3.3-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl
    sha256: 2b3c89c88d01ee0e477cb7f82ef60a11a4bcd57b6b87c33f789350b59759360b
    folder: nvidia-cusparse
  - url: pypi://nvidia-cusparselt-cu13/nvidia_cusparselt_cu13-0.8.0-py3-none-manylinux2014_x86_64.whl
    sha256: 25e30a8a7323935d4ad0340b95a0b69926eee755767e8e0b1cf8dd85b197d3fd
    folder: nvidia-cusparselt-cu13
  - url: pypi://nvidia-nccl-cu13/nvidia_nccl_cu13-2.28.9-py3-none-manylinux_2_18_x86_64.whl
    sha256: e4553a30f34195f3fa1da02a6da3d6337d28f2003943aa0a3d247bbc25fefc42
    folder: nvidia-nccl-cu13
  - url: pypi://nvidia-nvjitlink/nvidia_nvjitlink-13.0.88-py3-none-manylinux2010_x86_64.manylinux_2_12_x86_64.whl
    sha256: 13a74f429e23b921c1109976abefacc69835f2f433ebd323d3946e11d804e47b
    folder: nvidia-nvjitlink
  - url: pypi://nvidia-nvshmem-cu13/nvidia_nvshmem_cu13-3.4.5-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl
    sha256: 290f0a2ee94c9f3687a02502f3b9299a9f9fe826e6d0287ee18482e78d495b80
    folder: nvidia-nvshmem-cu13
  - url: pypi://nvidia-nvtx/nvidia_nvtx-13.0.85-py3-none-manylinux1_x86_64.manylinux_2_5_x86_64.whl
    sha256: 4936d1d6780fbe68db454f5e72a42ff64d1fd6397df9f363ae786930fd5c1cd4
    folder: nvidia-nvtx
  - url: pypi://triton/triton-3.6.0-cp312-cp312-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl
    sha256: 74caf5e34b66d9f3a429af689c1c7128daba1d8208df60e81106b115c00d6fca
    folder: triton

build:
  number: 0
  skip: true  # [pytorch_package != "pytorch-upstream" or pytorch_version != "2.11.0"]
  script: channelsmith-install-wheels
  binary_relocation: false
  detect_binary_files_with_prefix: false

requirements:
  host:
    - python
    - pip
  run:
    - python
    - {{ channel_name | default("ourchannel") }}-stack * {{ stack }}
    - __glibc >={{ c_stdlib_version }}
    - libgcc
    - libstdcxx
    - libzlib
  run_constrained:
    - triton <0a0
    - cuda-bindings <0a0
    - cuda-pathfinder <0a0

test:
  imports:
    - cuda.bindings.runtime
    - triton

about:
  home: https://developer.nvidia.com/cuda-toolkit
  license: LicenseRef-NVIDIA-End-User-License-Agreement AND Apache-2.0 AND BSD-3-Clause AND MIT
  license_file: wheel-licenses/
  summary: NVIDIA's libraries and Triton, in the versions that pytorch-upstream needs

extra:
  recipe-maintainers:
    - channelsmith

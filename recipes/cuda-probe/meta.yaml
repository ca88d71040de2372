package:
  name: cuda-probe
  version: "1.0"

build:
  number: 0
  skip: true  # [cuda_compiler_version == "None"]
  # The CUDA runtime and the C++ library are linked in, so that it runs on a node that has only a driver.
  ignore_run_exports:
    - cuda-cudart
    - cuda-version
    - libgcc
    - libstdcxx

requirements:
  build:
    - {{ compiler("c") }}
    - {{ compiler("cxx") }}
    - {{ stdlib("c") }}
    - {{ compiler("cuda") }}  # [cuda_provider == "conda-forge"]
    - cudatoolkit-dev {{ cuda_compiler_version }}.*  # [cuda_provider == "cudatoolkit-dev"]
  host:
    - cuda-version {{ cuda_compiler_version }}.*  # [cuda_provider == "conda-forge"]
    - cuda-cudart-static  # [cuda_provider == "conda-forge"]
    - nvidiacub  # [cuda_compiler_version in ("10.0", "10.1", "10.2")]
  run:
    - {{ channel_name | default("ourchannel") }}-stack * {{ stack }}

test:
  commands:
    - cuda-probe --help

about:
  summary: Tells whether a node's GPU, its driver and this stack's binaries agree

extra:
  recipe-maintainers:
    - channelsmith

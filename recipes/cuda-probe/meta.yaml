# A cross-build can link the runtime in upstream's wheels, and then needs no channel with CUDA for the target.
{% set from_wheels = build_platform != target_platform and pytorch_package == "pytorch-upstream"
                     and cuda_provider == "conda-forge" and cuda_compiler_version.split(".")[0] | int >= 13 %}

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
{% if from_wheels %}
    - cuda-nvcc-impl {{ cuda_compiler_version }}.*
{% else %}
    - {{ compiler("cuda") }}  # [cuda_provider == "conda-forge"]
{% endif %}
    - cudatoolkit-dev {{ cuda_compiler_version }}.*  # [cuda_provider == "cudatoolkit-dev"]
  host:
{% if from_wheels %}
    - pytorch-upstream-cuda {{ pytorch_version }} {{ stack }}_*
{% else %}
    - cuda-version {{ cuda_compiler_version }}.*  # [cuda_provider == "conda-forge"]
    - cuda-cudart-static  # [cuda_provider == "conda-forge"]
{% endif %}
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

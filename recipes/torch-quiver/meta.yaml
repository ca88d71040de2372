package:
  name: torch-quiver
  version: "0.1.1"

source:
  url: pypi://torch-quiver/torch_quiver-0.1.1.tar.gz
  sha256: 231882f9896507fc5fbdf2c94853c1a48936a241bed432b1dbf76fe584fea874

build:
  number: 0
  skip: true  # [accelerator != "cuda"]
  script:
    - {{ PYTHON }} {{ RECIPE_DIR }}/prepare.py
    - {{ PYTHON }} {{ RECIPE_DIR }}/../_shared/extension/build_extension.py

requirements:
  build:
    - {{ compiler("c") }}
    - {{ compiler("cxx") }}
    - {{ stdlib("c") }}
    - {{ compiler("cuda") }}  # [accelerator == "cuda" and cuda_provider == "conda-forge"]
    - cudatoolkit-dev {{ cuda_compiler_version }}.*  # [cuda_provider == "cudatoolkit-dev"]
    - ninja
  host:
    - python
    - {{ channel_name | default("ourchannel") }}-devel * {{ stack }}_*
    # The makers' wheels bring these along.
    - libcurand-dev  # [pytorch_builder != "makers" and cuda_provider == "conda-forge"]
    - nccl  # [pytorch_builder != "makers"]
  run:
    - python
    - numpy
    - scipy

test:
  # smoke.py imports quiver, once it watches for compilers.
  imports:
    - torch
    - torch_quiver

about:
  home: https://github.com/quiver-team/torch-quiver
  license: Apache-2.0
  license_file: LICENSE
  summary: Neighbour sampling and feature lookup on the GPU, for graph learning

extra:
  recipe-maintainers:
    - channelsmith

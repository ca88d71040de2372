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
    - channelsmith-build-extension

requirements:
  host:
    # Upstream's wheels bring these along.
    - libcurand-dev  # [pytorch_builder not in ("makers", "upstream") and cuda_provider == "conda-forge"]
    - nccl  # [pytorch_builder not in ("makers", "upstream")]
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

package:
  name: maskrcnn-benchmark
  version: "0.1"

source:
  git_url: https://github.com/facebookresearch/maskrcnn-benchmark.git
  git_rev: 57eec25b75144d9fb1a6857f32553e1574177daf

build:
  number: 0
  script: {{ PYTHON }} {{ RECIPE_DIR }}/../_shared/extension/build_extension.py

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
    - torch-compat
  run:
    - python
    - numpy
# No channel has these for Debian's PyTorch, so there only the ops can be imported.
{% if toolchain != "debian" %}
    - {{ torchvision_package }} {{ torchvision_version }}.*
    - pillow
    - py-opencv
    - pycocotools
    - tqdm
    - yacs
{% endif %}

test:
  imports:
    - maskrcnn_benchmark.layers

about:
  home: https://github.com/facebookresearch/maskrcnn-benchmark
  license: MIT
  license_file: LICENSE
  summary: Faster R-CNN and Mask R-CNN from 2019, on the PyTorch of today

extra:
  recipe-maintainers:
    - channelsmith

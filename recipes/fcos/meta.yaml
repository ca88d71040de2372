# The author's release has CPU and CUDA ops. The later fork adds deformable convolution. It builds only with
# CUDA, and needs headers that came with PyTorch 1.11.
{% set torch = (pytorch_version | default("0") | string).split(".")[:2] | map("int") | list %}
{% set is_fork = accelerator == "cuda" and torch >= [1, 11] %}
{% set version = "0.9.8" if is_fork else "0.1.9" %}
{% set core = "fcos.core" if is_fork else "fcos_core" %}
# No channel has torchvision or OpenCV for Debian's PyTorch, so there the detector cannot be imported.
{% set ops_only = toolchain == "debian" %}

package:
  name: fcos
  version: "{{ version }}"

source:
  url: pypi://fcos/fcos-{{ version }}.tar.gz
{% if is_fork %}
  sha256: 1fe061baf2efcd77f78ac7ce8731deace99d6dad5a592387b2b8dab930a95d3a
{% else %}
  sha256: 29242e959e4d90fb5d18b1c49e9b9a629534ac283303a89d893964ba38845d7a
{% endif %}

build:
  number: 0
  script: channelsmith-build-extension

requirements:
  host:
    - torch-compat
  run:
    - python
    - numpy
{% if not ops_only %}
    - {{ torchvision_package }} {{ torchvision_version }}.*
    - pillow
    - py-opencv
    - pycocotools
    - tqdm
    - yacs
{% if is_fork %}
    - acrv-datasets
    - matplotlib-base
    - setuptools <82
    - six
{% else %}
    - scikit-image
{% endif %}
{% endif %}

test:
  imports:
    - {{ core }}.layers
{% if not ops_only %}
    - fcos
    - {{ core }}.config
    - {{ core }}.data
    - {{ core }}.engine.inference
    - {{ core }}.engine.trainer
    - {{ core }}.modeling.detector
    - {{ core }}.solver
    - {{ core }}.utils.checkpoint
{% endif %}

about:
{% if is_fork %}
  home: https://github.com/best-of-acrv/fcos
  license: BSD-3-Clause
  license_file: LICENSE.txt
{% else %}
  home: https://github.com/tianzhi0549/FCOS
  # Its README grants BSD-2-Clause for academic use, and asks commercial users to contact the authors.
  license: LicenseRef-FCOS-academic
  license_file: README.md
{% endif %}
{% if ops_only %}
  summary: The native ops of the FCOS object detector (fcos_core.layers); the rest lacks its dependencies
{% else %}
  summary: The FCOS object detector, with the native ops of maskrcnn-benchmark
{% endif %}

extra:
  recipe-maintainers:
    - channelsmith

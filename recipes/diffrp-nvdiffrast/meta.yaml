# A third party's release of nvdiffrast. That compiles its plugin at first use; here it is compiled ahead of time.
# The OpenGL rasteriser and the TensorFlow ops are left out.
package:
  name: diffrp-nvdiffrast
  version: "0.3.3.1"

source:
  url: pypi://diffrp-nvdiffrast/diffrp_nvdiffrast-0.3.3.1.tar.gz
  sha256: 3c98d17810a2c90e61b3a1a931ba5e17542dcda84733b886bcd6e66b52c9976e

build:
  number: 0
  skip: true  # [accelerator != "cuda"]
  script:
    - {{ PYTHON }} {{ RECIPE_DIR }}/prepare.py
    - channelsmith-build-extension

requirements:
  run:
    - python
    - numpy
  run_constrained:
    # It installs the same files.
    - nvdiffrast <0a0

test:
  # smoke.py imports nvdiffrast.torch, once it watches for compilers.
  imports:
    - nvdiffrast

about:
  home: https://github.com/NVlabs/nvdiffrast
  # Section 3.3 allows research and evaluation only, with no monetary gain.
  license: LicenseRef-NVIDIA-Source-Code-License
  license_file: LICENSE.txt
  summary: Differentiable rasterisation, compiled ahead of time. For non-commercial use only

extra:
  recipe-maintainers:
    - channelsmith

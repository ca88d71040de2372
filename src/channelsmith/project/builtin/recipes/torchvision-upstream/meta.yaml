{% set wheel, sha256 = {
  "0.7.0 3.8": ("cp38-cp38-manylinux1_x86_64", "cfa2b367bc9acf20f18b151d0525970279719e81969c17214effe77245875354"),
  "0.26.0 3.12": ("cp312-cp312-manylinux_2_28_x86_64", "d61a5abb6b42a0c0c311996c2ac4b83a94418a97182c83b055a2a4ae985e05aa"),
}.get(torchvision_version ~ " " ~ python, ("unknown", "add this wheel to the table above")) %}

package:
  name: torchvision-upstream
  version: "{{ torchvision_version }}"

source:
  url: pypi://torchvision/torchvision-{{ torchvision_version }}-{{ wheel }}.whl
  sha256: {{ sha256 }}

build:
  number: 0
  skip: true  # [torchvision_package != "torchvision-upstream"]
{% if torchvision_version == "0.7.0" %}
  # Its ops ask for a system CUDA 10.2. PyTorch's wheel has that library, under a name of its own.
  script:
    - channelsmith-install-wheels
    - patchelf --replace-needed libcudart.so.10.2 libcudart-80664282.so.10.2 "$SP_DIR/torchvision/_C.so"
{% else %}
  script: channelsmith-install-wheels
{% endif %}
  binary_relocation: false
  detect_binary_files_with_prefix: false

requirements:
  build:  # [torchvision_version == "0.7.0"]
    - patchelf  # [torchvision_version == "0.7.0"]
  host:
    - python
    - pip
  run:
    - python
    - {{ pytorch_package }} {{ pytorch_version }} {{ pytorch_build }}
    - __glibc >={{ c_stdlib_version }}
    - numpy
    - pillow >=5.3.0,!=8.3.*
  run_constrained:
    - torchvision <0a0

test:
  imports:
    - torchvision
{% if torchvision_version == "0.7.0" %}
  # The import alone passes even when the ops do not load.
  commands:
    - python -c "import torch, torchvision; torchvision.ops.nms(torch.ones(1, 4), torch.ones(1), 0.5)"
{% endif %}

about:
  home: https://github.com/pytorch/vision
  license: BSD-3-Clause
  license_file: wheel-licenses/
  summary: torchvision as upstream built it, repacked from its wheel

extra:
  recipe-maintainers:
    - channelsmith

# Not named pytorch: under strict channel priority that would hide conda-forge's from every other stack.
{% set channel = channel_name | default("ourchannel") %}
{% set wheel, sha256 = {
  "1.6.0 3.8": ("cp38-cp38-manylinux1_x86_64", "5357873e243bcfa804c32dc341f564e9a4c12addfc9baae4ee857fcc09a0a216"),
  "2.11.0 3.12": ("cp312-cp312-manylinux_2_28_x86_64", "0f68f4ac6d95d12e896c3b7a912b5871619542ec54d3649cf48cc1edd4dd2756"),
}.get(pytorch_version ~ " " ~ python, ("unknown", "add this wheel to the table above")) %}

package:
  name: pytorch-upstream
  version: "{{ pytorch_version }}"

source:
  url: pypi://torch/torch-{{ pytorch_version }}-{{ wheel }}.whl
  sha256: {{ sha256 }}

build:
  number: 0
  skip: true  # [pytorch_package != "pytorch-upstream"]
  # The wheels' libraries look only in their own folders. Without these links they would load the system's
  # C++ library, which may be too old for the conda packages that are imported after them.
  script:
    - channelsmith-install-wheels
    - ln -s ../../../../libstdc++.so.6 ../../../../libgcc_s.so.1 "$SP_DIR/torch/lib/"
{% if pytorch_version != "1.6.0" %}
{% for folder in ("cu13", "cudnn", "cusparselt", "nccl", "nvshmem") %}
    - mkdir -p "$SP_DIR/nvidia/{{ folder }}/lib"
    - ln -s ../../../../../libstdc++.so.6 ../../../../../libgcc_s.so.1 "$SP_DIR/nvidia/{{ folder }}/lib/"
{% endfor %}
{% endif %}
  binary_relocation: false
  detect_binary_files_with_prefix: false

requirements:
  host:
    - python
    - pip
    - libstdcxx
  run:
    - python
    - {{ channel }}-stack * {{ stack }}
    - __glibc >={{ c_stdlib_version }}
    - libgcc
    - libstdcxx
    - numpy
{% if pytorch_version == "1.6.0" %}
    - future
{% else %}
    - pytorch-upstream-cuda {{ pytorch_version }} {{ stack }}_*
    - filelock
    - fsspec >=0.8.5
    - jinja2
    - networkx >=2.5.1
    - setuptools <82
    - sympy >=1.13.3
    - typing_extensions >=4.10.0
{% endif %}
  run_constrained:
    - pytorch <0a0
    - libtorch <0a0

test:
  imports:
    - torch
{% if pytorch_version != "1.6.0" %}
  commands:
    - python -c "import torch; print(open('/proc/self/maps').read())" | grep -F "$PREFIX/lib/libstdc++"
{% endif %}

about:
  home: https://pytorch.org
  license: BSD-3-Clause
  license_file: wheel-licenses/
  summary: PyTorch as upstream built it, repacked from its wheel

extra:
  recipe-maintainers:
    - channelsmith

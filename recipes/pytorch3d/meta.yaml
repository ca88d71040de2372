{% set version = {"torch16": "0.3.0", "cuda102": "0.3.0"}.get(stack, "0.7.9") %}
{% set from_wheel = stack == "torch16" %}

package:
  name: pytorch3d
  version: "{{ version }}"

source:
{% if from_wheel %}
  url: pypi://pytorch3d/pytorch3d-0.3.0-cp38-cp38-manylinux1_x86_64.whl
  sha256: e2d057289e0c83a66600ff166dd0e7209b414dbeea514b48b1c383cfbecf35e1
{% elif version == "0.3.0" %}
  git_url: https://github.com/facebookresearch/pytorch3d.git
  git_rev: v0.3.0
{% else %}
  url: https://github.com/facebookresearch/pytorch3d/archive/v{{ version }}.tar.gz
  sha256: 96c1ef357c522e1f45b5f9c27bae9b75185034457ddbcacdd343a0ec50bc515f
{% endif %}

build:
  number: 0
{% if from_wheel %}
  # Relocation stays on: it is what lets the module find cudatoolkit's libcudart.
  script: channelsmith-install-wheels
{% else %}
  script: channelsmith-build-extension
{% endif %}

requirements:
{% if from_wheel %}
  host:
    - python
    - pip
{% else %}
  host:
    - nvidiacub  # [cuda_compiler_version in ("10.0", "10.1", "10.2")]
{% endif %}
  run:
    - python
    - numpy
    - iopath
{% if from_wheel %}
    - {{ channel_name | default("ourchannel") }}-stack * {{ stack }}
    - {{ pytorch_package }} {{ pytorch_version }} {{ pytorch_build }}
    - cudatoolkit {{ pytorch3d_wheel_cudatoolkit }}.*
    - __glibc >={{ c_stdlib_version }}
{% endif %}
{% if version == "0.3.0" %}
    - {{ torchvision_package }} {{ torchvision_version }}.*
    - fvcore
{% else %}
    - pillow  # [toolchain != "debian"]
{% endif %}

test:
  imports:
    - pytorch3d.ops
    - pytorch3d.io  # [toolchain != "debian"]

about:
  home: https://github.com/facebookresearch/pytorch3d
  license: BSD-3-Clause
  license_file: {{ "wheel-licenses/" if from_wheel else "LICENSE" }}
  summary: Reusable components for deep learning with 3D data

extra:
  recipe-maintainers:
    - channelsmith

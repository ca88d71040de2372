# An extension names this among its host requirements. That gives it the stack's PyTorch to build against,
# and run requirements that no other PyTorch, CUDA or C++ ABI can meet.
{% set channel = channel_name | default("ourchannel") %}
# Only from CUDA 11 on does a driver run what a later minor version of the toolkit built.
{% set cuda_parts = (cuda_compiler_version | default("None") | string).split(".") %}
{% set oldest_driver = cuda_parts[0] if cuda_parts[0] | int >= 11 else cuda_parts[:2] | join(".") %}

package:
  name: {{ channel }}-devel
  version: "1.0"

build:
  number: 0
  run_exports:
    - {{ channel }}-stack * {{ stack }}
    - {{ pytorch_package }} {{ pytorch_version }} {{ pytorch_build }}
    - __cuda >={{ oldest_driver }}  # [accelerator == "cuda"]

requirements:
  run:
    - {{ channel }}-stack * {{ stack }}
    - {{ pytorch_package }} {{ pytorch_version }} {{ pytorch_build }}
    - python {{ python }}.*
    - pip
    - wheel
    # Many a setup.py imports pkg_resources, which went in 82.
    - setuptools <82
    # Python.h includes crypt.h, which conda's sysroots no longer have. From 3.8 on, Python sees to that itself.
    - libxcrypt  # [py < 38]
{% if accelerator == "cuda" and cuda_provider == "conda-forge" %}
    - cuda-version {{ cuda_compiler_version }}.*
{% if build_platform == target_platform or pytorch_builder not in ("makers", "upstream") %}
    # In a cross-build, nvcc brings these headers and upstream's wheels bring the library.
    - cuda-cudart-dev
{% endif %}
{% if pytorch_builder not in ("makers", "upstream") %}
    # PyTorch's headers include theirs. Upstream's wheels bring them along.
    - libcublas-dev
    - libcusolver-dev
    - libcusparse-dev
{% endif %}
{% endif %}

about:
  summary: What a PyTorch extension builds against on one stack

extra:
  recipe-maintainers:
    - channelsmith

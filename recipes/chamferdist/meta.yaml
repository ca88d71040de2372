package:
  name: chamferdist
  version: "1.0.3"

source:
  url: pypi://chamferdist/chamferdist-1.0.3.tar.gz
  sha256: ac9d3a723329d230bcdd5ee8a01f13632ebae31b2ae221116579637ed57a4567

build:
  number: 0
  script: channelsmith-build-extension

requirements:
  run:
    - python

test:
  imports:
    - chamferdist

about:
  home: https://github.com/krrish94/chamferdist
  license: MIT
  license_file: LICENSE
  summary: Chamfer distance between point clouds, on PyTorch3D's nearest-neighbour kernels

extra:
  recipe-maintainers:
    - channelsmith

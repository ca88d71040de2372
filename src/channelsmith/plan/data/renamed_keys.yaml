# The keys that a section of recipe.yaml may hold, each with its name in meta.yaml, or none if it is not needed.
about:
  description: description
  documentation: doc_url
  homepage: home
  license: license
  license_family: license_family
  license_file: license_file
  license_url: license_url
  repository: dev_url
  summary: summary
requirements:
  build: build
  host: host
  ignore_run_exports: ignore_run_exports
  run: run
  run_constraints: run_constrained
  run_exports: run_exports
run_exports:
  noarch: noarch
  strong: strong
  strong_constraints: strong_constrains
  weak: weak
  weak_constraints: weak_constrains
source:
  depth:
  file_name: fn
  git: git_url
  md5:
  patches: patches
  path: path
  rev: git_rev
  sha256: sha256
  tag: git_rev
  target_directory: folder
  url: url
  use_gitignore:

# Where each key of meta.yaml's build section stands in a recipe.yaml, if it means the same in both.
texts:
  noarch: build/noarch
  python_site_packages_path: build/python/site_packages_path
lists:
  always_include_files: build/always_include_files
  binary_has_prefix_files: build/prefix_detection/force_file_type/binary
  entry_points: build/python/entry_points
  has_prefix_files: build/prefix_detection/force_file_type/text
  ignore_run_exports: requirements/ignore_run_exports/by_name
  ignore_run_exports_from: requirements/ignore_run_exports/from_package
  missing_dso_whitelist: build/dynamic_linking/missing_dso_allowlist
  no_link: build/always_copy_files
  rpaths: build/dynamic_linking/rpaths
  runpath_whitelist: build/dynamic_linking/rpath_allowlist
  skip_compile_pyc: build/python/skip_pyc_compilation
# true or false; the first two also take a list of files.
switches:
  binary_relocation: build/dynamic_linking/binary_relocation
  ignore_prefix_files: build/prefix_detection/ignore
  merge_build_host: build/merge_build_and_host_envs
  python_version_independent: build/python/version_independent
# true in one format is false in the other.
opposites:
  detect_binary_files_with_prefix: build/prefix_detection/ignore_binary_files

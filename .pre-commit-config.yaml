# The checks of .ci/run that need no tests. They run from .venv, so run `scripts/setup dev` first.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix --force-exclude
        language: system
        types: [python]
        require_serial: true
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --force-exclude
        language: system
        types: [python]
        require_serial: true
      - id: mypy
        name: mypy
        entry: .venv/bin/mypy
        language: system
        files: ^(src/|scripts/|pyproject\.toml$)
        pass_filenames: false
      - id: mypy-builtin
        name: mypy on the built-in scripts
        entry: .venv/bin/mypy --config-file .ci/mypy-builtin.ini
        language: system
        files: ^src/channelsmith/project/builtin/
        pass_filenames: false
      - id: lint-imports
        name: import layers
        entry: .venv/bin/lint-imports
        language: system
        files: ^(src/|pyproject\.toml$)
        pass_filenames: false

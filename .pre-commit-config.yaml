# The hooks call make, so they use the tool versions that CI uses.
repos:
  - repo: local
    hooks:
      - id: lint
        name: ruff, mypy and import-linter
        entry: make lint
        language: system
        pass_filenames: false
        files: (\.py|pyproject\.toml)$

# Copy this folder into a git repository, fill in `repo` and `rev`, then run: pre-commit install
repos:
  - repo: /path/to/mlgen
    rev: COMMIT
    hooks:
      - id: mlgen-build
      - id: mlgen-verify
        args: [schemas/accel.yaml, --, -Iinclude]

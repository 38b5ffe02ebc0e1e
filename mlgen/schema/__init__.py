"""From YAML text to an immutable model with source positions."""

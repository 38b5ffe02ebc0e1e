"""A pure function from a schema and a target to sizes, offsets and values."""

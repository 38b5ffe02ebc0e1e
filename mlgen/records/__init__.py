"""Generated types over Memory."""

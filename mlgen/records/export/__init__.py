"""Many records at once as JSON Lines, CSV and Arrow."""

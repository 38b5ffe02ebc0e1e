"""From a layout to Python and C source."""

"""Where a grid's table is, and which column holds what."""

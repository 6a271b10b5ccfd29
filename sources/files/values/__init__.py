"""Dates, numbers and symbols as people write them."""

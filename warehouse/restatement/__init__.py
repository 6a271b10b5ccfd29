"""Merging a delivery into the stored prices: additions, corrections and re-basing."""

"""A delivery meets the stored prices: additions, corrections and re-basing."""

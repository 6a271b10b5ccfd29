"""One compiled likelihood for every model: a mean, a variance and a distribution.

What differs between models is data, a `Layout`, so the code is compiled once for them all.
"""

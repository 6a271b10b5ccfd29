"""Formulas that both the pipeline and the report use. Free of numba, which is slow to import."""

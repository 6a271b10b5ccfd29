"""The ensemble: a log-linear regression with weights that all symbols share, averaged with GJR-t.

`inputs` lays out what the regression reads, `terms` and `seasons` compute its terms, `regression`
applies the `weights`, and `blend` joins the result with each symbol's own fit.
"""

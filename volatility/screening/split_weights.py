"""Written by `python -m benchmarks.split_weights`. Do not edit."""
# ruff: noqa: E501

# An intercept and the weights of `Evidence`'s terms, from the fullest rule to the barest.
RULES: list[tuple[float, dict[str, float]]] = [
    (-12.3, {"size": 1.23, "usual_move": -3.25, "misfit": -0.29, "prior_year": 1.4, "range": -2.03, "value": -0.52, "volume_before": 1.62, "following": -0.88}),
    (-13.75, {"size": 0.8, "usual_move": -3.01, "misfit": -0.33, "prior_year": 1.62, "range": -2.63, "following": -0.97}),
    (-11.77, {"size": 2.95, "usual_move": -4.52, "misfit": -0.51, "prior_year": 1.47, "value": -0.65, "volume_before": 1.64, "following": -1.77}),
    (-13.4, {"size": 2.83, "usual_move": -4.59, "misfit": -0.6, "prior_year": 1.83, "following": -2.18}),
    (-11.89, {"size": 0.96, "usual_move": -2.92, "misfit": -0.33, "prior_year": 1.56, "range": -2.27, "value": -0.52, "volume_before": 1.6}),
    (-12.82, {"size": 0.5, "usual_move": -2.54, "misfit": -0.39, "prior_year": 1.7, "range": -2.84}),
    (-11.35, {"size": 2.78, "usual_move": -4.28, "misfit": -0.75, "prior_year": 2.03, "value": -0.67, "volume_before": 1.54}),
    (-11.59, {"size": 2.49, "usual_move": -3.9, "misfit": -0.82, "prior_year": 2.04}),
]  # fmt: skip

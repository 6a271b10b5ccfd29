"""Written by `python -m benchmarks.split_weights`. Do not edit."""
# ruff: noqa: E501

# An intercept and the weights of `Evidence`'s terms, from the fullest rule to the barest.
RULES: list[tuple[float, dict[str, float]]] = [
    (-11.32, {"size": 1.21, "usual_move": -3.06, "misfit": -0.32, "prior_year": 1.47, "range": -2.04, "value": -0.41, "following": -0.75}),
    (-13.75, {"size": 0.8, "usual_move": -3.01, "misfit": -0.33, "prior_year": 1.62, "range": -2.63, "following": -0.97}),
    (-11.52, {"size": 2.99, "usual_move": -4.52, "misfit": -0.44, "prior_year": 1.56, "value": -0.54, "following": -1.63}),
    (-13.4, {"size": 2.83, "usual_move": -4.59, "misfit": -0.6, "prior_year": 1.83, "following": -2.18}),
    (-10.76, {"size": 0.98, "usual_move": -2.74, "misfit": -0.37, "prior_year": 1.6, "range": -2.22, "value": -0.41}),
    (-12.82, {"size": 0.5, "usual_move": -2.54, "misfit": -0.39, "prior_year": 1.7, "range": -2.84}),
    (-11.35, {"size": 2.79, "usual_move": -4.36, "misfit": -0.63, "prior_year": 2.03, "value": -0.57}),
    (-11.59, {"size": 2.49, "usual_move": -3.9, "misfit": -0.82, "prior_year": 2.04}),
]  # fmt: skip

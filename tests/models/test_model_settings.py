import pytest
from pydantic import ValidationError

from schemas.settings.model import Model


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"arch_lags": 0}, "no shock ever reaches"),
        ({"variance": "constant", "arch_lags": 2}, "has no lags"),
        ({"variance": "ewma", "ar": 1, "distribution": "t"}, "no use for distribution, ar"),
        ({"variance": "ewma", "returns": "none"}, "not levels"),
        ({"x": "SPY"}, "x needs x_lags"),
        ({"x": " ", "x_lags": [0]}, "x is empty"),
        ({"x_lags": [1]}, "needs a regressor"),
        ({"x": "SPY", "x_lags": [1, 1]}, "repeats a lag"),
        ({"x": "SPY", "x_lags": [-1]}, "greater than or equal to 0"),
        ({"x": "SPY", "x_lags": [1], "symbols": ["SPY"]}, "its own regressor"),
        ({"symbols": []}, "symbols is empty"),
        ({"window": 100}, "never holds"),
        ({"ar": 10, "min_observations": 20}, "Raise min_observations to 52"),
        ({"d": 3}, "less than or equal to 2"),
        ({"garch_lags": 6}, "less than or equal to 5"),
    ],
)
def test_senseless_settings_are_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        Model(**settings)


@pytest.mark.parametrize("variance", ["garch", "gjr", "egarch", "aparch", "ewma", "constant"])
def test_each_variance_works_with_the_defaults_written_out(variance):
    assert Model(**Model(variance=variance).model_dump()).variance == variance


def test_terms():
    model = Model(variance="aparch", distribution="skewt", ar=1, ma=1, x="SPY", x_lags=(2, 0))
    assert " ".join(model.terms) == "mu ar1 x0 x2 ma1 omega alpha1 gamma1 beta1 delta shape skew"

"""Split or real move? What a jump's evidence shows on the day, a week on and a quarter on."""

from volatility.screening.evidence import Jump
from volatility.screening.labels import Label

ABSURD = 1.5  # a log move that needs no other sign of being wrong than its way back
BUSY, _SURGE = 2.0, 4.0  # times the usual turnover

# Probabilities of a split. A crash taken for a split hides risk, so the doubt between is wide.
_SPLIT, _REAL = 0.7, 0.07
_LATER_SPLIT, _LATER_REAL = 0.6, 0.1
_LATER_REAL_WITH_VOLUME = 0.15  # in a falling market, the eve of a crash is busy too
# A split stays as a crash does, so a quarter rules out only a bad price, and the odds still count.
_LASTING, _NEWS = 0.25, 0.35
_SPLIT_WITHOUT_RANGE = 0.9
_SMALL_SPLIT, _SMALL_DOUBT = 0.8, 0.6  # falls of a fifth are common, and splits of 5:4 are rare
_SMALL_TURNOVER = 5.0  # that which news of such a size brings
_NEWS_TURNOVER, _NEWS_FALL = 8.0, 0.5  # a profit warning's turnover, and its largest log move
_WILD_DAY = 0.125  # the log move that an ex-date may add to a split; a tenth is not rare
_MOST = 0.55  # of a move


def on_the_day(jump: Jump) -> Label:
    """The label of a move that reverses no other, and is no change of unit."""
    if not jump.huge:
        # Only a full bar can tell a small split from a gap on bad news.
        full_bar = jump.has_range and jump.inside and 0 < jump.turnover < _SMALL_TURNOVER
        if not (full_bar and jump.split_in_range and jump.probability >= _SMALL_DOUBT):
            return Label.ORDINARY
        return Label.SPLIT if jump.probability >= _SMALL_SPLIT else Label.UNSETTLED
    if not jump.decimal and _traded_through(jump):
        return Label.REAL
    if jump.move > 0 and not jump.decimal and jump.turnover >= _SURGE:
        return Label.REAL  # a reverse split leaves fewer shares to trade
    if jump.has_range and jump.probability >= _SPLIT:
        return _split(jump)
    real = jump.probability <= _REAL and not jump.closes_alone
    return Label.REAL if real and _may_be_crash(jump) else Label.UNSETTLED


def a_week_on(jump: Jump) -> Label:
    """The label once the following sessions are known, for one that has not come back."""
    probability = jump.later_probability
    if jump.label in (Label.SPLIT, Label.DEMERGER):
        return Label.UNSETTLED if probability < _LATER_SPLIT else jump.label
    if not jump.huge:
        return Label.SPLIT if probability >= _LATER_SPLIT else Label.REAL
    if jump.has_range and probability >= _LATER_SPLIT:
        return _split(jump)
    if jump.volume > 0 and probability >= _SPLIT_WITHOUT_RANGE and jump.fits_split:
        return Label.SPLIT
    limit = _LATER_REAL_WITH_VOLUME if jump.volume > 0 else _LATER_REAL
    real = probability <= limit and not (jump.closes_alone and jump.fits_split)
    return Label.REAL if real and _may_be_crash(jump) else Label.UNSETTLED


def a_quarter_on(jump: Jump) -> Label:
    """The label of a move that is still unsettled, and has not come back."""
    near_split = jump.closes_alone and jump.misfit < _WILD_DAY
    if abs(jump.move) > ABSURD or near_split:
        return Label.UNSETTLED
    if not jump.fits_split:
        return Label.UNSETTLED if jump.later_probability > _LASTING else Label.LASTING
    # Every fall of a third fits a 3:2 split, and would keep its symbol suspect for ten years.
    news = -_NEWS_FALL < jump.move < 0 and jump.turnover >= _NEWS_TURNOVER
    return Label.REAL if news and jump.later_probability <= _NEWS else Label.UNSETTLED


def _split(jump: Jump) -> Label:
    if jump.fits_split:
        return Label.SPLIT
    return Label.DEMERGER if jump.move < 0 else Label.UNSETTLED


def _may_be_crash(jump: Jump) -> bool:
    """The odds were fitted to falls, and know neither reverse splits nor slipped decimal points."""
    return jump.move < 0 and not jump.decimal


def _traded_through(jump: Jump) -> bool:
    """Most of the move took place within the day, which a split's does not."""
    return jump.inside and jump.day_range > _MOST * abs(jump.move) and not jump.turnover < BUSY

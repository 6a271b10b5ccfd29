"""The numbers that a row of prices may hold. The settings import this, so it imports nothing."""

# A new column goes last: the price store numbers them by their place here.
VALUE_COLUMNS = {
    "close": "Closing price as the source gives it.",
    "adj_close": "Adjusted close, where the source has one.",
    "high": "The session's highest price.",
    "low": "The session's lowest price.",
    "volume": "Units traded.",
    "previous_close": "The close before, as the source gives it.",
    "split": "New shares per old share, on the ex-date.",
    "dividend": "Cash per share, on the ex-date.",
    "open": "The session's first price.",
}
CLOSE_COLUMNS = ("close", "adj_close")
EVENT_COLUMNS = ("split", "dividend")
BAR_COLUMNS = ("open", "high", "low", "volume", "previous_close")
# Vendors' adjusted prices differ by about 1e-5 from one download to the next.
NOISE = 5e-5

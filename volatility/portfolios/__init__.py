"""A portfolio's risk, by filtered historical simulation on its symbols' own forecasts."""

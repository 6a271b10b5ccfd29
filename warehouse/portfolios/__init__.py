"""The portfolios' tables, brought into line with the forecasts, the closes and the positions."""

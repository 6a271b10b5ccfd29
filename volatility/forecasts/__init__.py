"""From screened returns to the rows of `fits` and `forecasts`."""

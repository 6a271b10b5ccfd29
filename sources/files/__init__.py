"""Price files as vendors and spreadsheets write them.

`formats` turns bytes into a grid of cells, `layout` finds its header and what each column holds,
`values` parses dates and numbers, `rows` makes rows of prices, and `reader` makes deliveries.
"""

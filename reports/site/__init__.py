"""The HTML report: a front page, and a page for each chosen symbol.

Python makes the text and the figures' descriptions; Plotly's script draws those in the browser.
"""

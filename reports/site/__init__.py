"""The HTML report: a front page, a page for each portfolio, and one that shows any symbol.

Python makes all text, figures and charts' descriptions; Plotly's script draws those in the browser.
"""

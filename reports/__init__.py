"""Frames turned into text, HTML and charts."""

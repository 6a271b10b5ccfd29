"""Tables, settings and errors. Imports nothing else of ours."""

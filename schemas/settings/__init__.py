"""volmill.toml, section by section, and the project folder that holds it."""

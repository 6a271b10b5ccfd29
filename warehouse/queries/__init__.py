"""All SQL that commands and reports run on the published tables."""

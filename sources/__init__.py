"""Files, URLs, Yahoo and databases, each read into one raw price frame."""

"""Each table, declared once: validation, storage, views and docs derive from it."""

"""The files that `init` and `demo` copy."""

from pathlib import Path

TEMPLATES = Path(__file__).parent

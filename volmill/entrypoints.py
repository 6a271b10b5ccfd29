"""The flows, as deployments load them.

Prefect imports an entrypoint with the project first on the search path, where a user's own flows/,
tasks.py or schemas/ would pass for ours.
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from volmill.prefect_setup import log_errors_plainly
from volmill.tuning import tuned_imports

with tuned_imports():
    from flows.backfill import backfill
    from flows.nightly import nightly

__all__ = ["backfill", "nightly"]

log_errors_plainly()

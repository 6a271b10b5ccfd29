"""The flows, as deployments load them.

Prefect imports an entrypoint with the project first on the search path, where a user's own flows/,
tasks.py or schemas/ would pass for ours.
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from flows.tuning import tuned_import
from volmill.prefect_setup import log_errors_plainly

nightly = tuned_import("flows.nightly").nightly
backfill = tuned_import("flows.backfill").backfill

__all__ = ["backfill", "nightly"]

log_errors_plainly()

"""Proof that nothing is lost. `CHAOS=full pytest -n0 tests/chaos` runs all of it; CI runs a sample."""

import os

FULL = os.environ.get("CHAOS") == "full"
SEED = int(os.environ.get("CHAOS_SEED", "1"))

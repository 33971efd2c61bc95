"""Proof that nothing is lost. `CHAOS=full pytest -n0 tests/chaos` runs all of it; CI runs a sample."""

import os

FULL = os.environ.get("CHAOS") == "full"
KILLS = int(os.environ.get("CHAOS_KILLS", "48" if FULL else "6"))  # of the server or its children
SEED = int(os.environ.get("CHAOS_SEED", "1"))

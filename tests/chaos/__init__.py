"""Proof that nothing is lost. `CHAOS=full pytest -n0 tests/chaos` runs all of it; without CHAOS, a sample."""

import os

FULL = os.environ.get("CHAOS") == "full"
KILLS = int(os.environ.get("CHAOS_KILLS", "49" if FULL else "7"))  # of the server or its children
SEED = int(os.environ.get("CHAOS_SEED", "1"))

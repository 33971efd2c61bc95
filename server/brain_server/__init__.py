"""A team's shared memory for coding agents: the server."""

import os

# These libraries report to their makers unless they are told not to, before they are imported. Every process of the
# server imports this package first, and what the environment said earlier does not count.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_UPDATE_CHECK"] = "1"
os.environ["HF_XET_TELEMETRY_ENABLED"] = "0"

# NumPy's products here take a millisecond or two. More threads would only spin, on cores that searches need.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

"""A team's shared memory for coding agents: the server."""

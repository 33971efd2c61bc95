"""Brain over HTTP for programs: the MCP tools, the sync routes and the probes."""

"""Real parts for tests and benchmarks: servers, databases, an embedding model and laptops."""

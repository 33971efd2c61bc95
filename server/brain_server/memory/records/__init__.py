"""Records in memory: one immutable snapshot for each repository, and the part that a caller may see."""

"""Finding entries again: an index that follows the store, and the ranking of what it returns."""

"""General rules of English: what a sentence is about, what it claims, and whether it reports a failure."""

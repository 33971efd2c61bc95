"""The index in the data folder: Tantivy for words, and sqlite-vec for vectors."""

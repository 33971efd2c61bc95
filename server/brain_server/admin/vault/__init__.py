"""The vault: Markdown pages for people, and under `_brain/` the data that an import reads."""

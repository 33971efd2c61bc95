"""A chat model of your own. The laptop calls it, and the server never does."""

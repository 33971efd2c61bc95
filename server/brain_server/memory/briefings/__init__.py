"""One module for each tool. Each takes what a caller may know, and gives sections of cited items."""

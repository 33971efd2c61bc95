"""One module for each briefing, and the page that fits them to a budget."""

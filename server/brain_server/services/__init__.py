"""What Brain does for a caller. The tools, the sync routes and the web pages are thin layers over this."""

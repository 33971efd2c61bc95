"""What the laptop and the server agree on: names, sessions, archives, redaction and replies."""

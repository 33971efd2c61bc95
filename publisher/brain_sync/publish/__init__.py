"""Publishing: survey this machine's sessions, show what would leave, and send what the server lacks."""

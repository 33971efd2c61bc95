"""What the page of a session is made of: its transcript, diffs, outline, matches and subagents."""

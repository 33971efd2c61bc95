#!/bin/sh
# Without brain-sync there is no briefing or hint, and the session goes on as usual.
# An agent started from the desktop may lack the folder where uv and pipx put programs.
PATH="$PATH:$HOME/.local/bin"
command -v brain-sync >/dev/null || exit 0
brain-sync "$1" --via plugin --endpoint "${CLAUDE_PLUGIN_OPTION_URL:-}" 2>/dev/null
exit 0

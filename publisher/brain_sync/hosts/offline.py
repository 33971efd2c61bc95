"""Taking a write while its server is out of reach."""

from brain_sync.client.outbox import keep as keep_for_later

__all__ = ["keep_for_later"]

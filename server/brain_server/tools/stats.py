"""`stats`: what Brain holds."""

from brain_server.services.caller_services import Services
from brain_server.tools.toolkit import tool
from brain_sync.format.replies import Stats


@tool("What Brain holds, and how fresh it is.")
def stats(services: Services) -> Stats:
    return services.stats()

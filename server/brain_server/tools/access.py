"""`access`: who the caller is."""

from brain_server.services.caller_services import Services
from brain_server.tools.toolkit import tool
from brain_sync.format.replies import Access


@tool("Who Brain takes you to be, and what you may do.")
def access(services: Services) -> Access:
    return services.access()

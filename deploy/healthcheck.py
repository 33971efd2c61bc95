"""The image's health check: asks /healthz over the socket or the port, whichever the server listens on."""

import os
import sys

import httpcore

host = os.environ.get("BRAIN_HOST") or "127.0.0.1"
host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
url = httpcore.URL(
    scheme="http", host=host, port=int(os.environ.get("BRAIN_PORT") or 8788), target="/healthz"
)

with httpcore.ConnectionPool(uds=os.environ.get("BRAIN_SOCKET") or None) as pool:
    try:
        response = pool.request("GET", url, headers={"Host": "localhost"})
    except (httpcore.NetworkError, httpcore.ProtocolError) as error:
        sys.exit(f"Brain does not answer: {error}")
sys.exit(0 if response.status == 200 else response.content.decode(errors="replace"))

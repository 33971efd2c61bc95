"""The image's health check: asks /healthz over the socket or the port, whichever the server listens on."""

import os
import sys

import httpx

host = os.environ.get("BRAIN_HOST") or "127.0.0.1"
host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
port = int(os.environ.get("BRAIN_PORT") or 8788)
url = httpx.URL(scheme="http", host=host, port=port, path="/healthz")
transport = httpx.HTTPTransport(uds=os.environ.get("BRAIN_SOCKET") or None)

with httpx.Client(transport=transport, trust_env=False) as client:
    try:
        response = client.get(url, headers={"Host": "localhost"})
    except httpx.TransportError as error:
        sys.exit(f"Brain does not answer: {error}")
sys.exit(0 if response.is_success else response.text)

"""HTTP written by hand, for requests that no client would send."""

import http.client
import socket


class Wire:
    def __init__(self, server):
        self.socket = socket.create_connection(("127.0.0.1", server.settings["port"]), timeout=120)

    def head(self, path, headers, *, token="ana", then=b""):
        usual = {"Host": "localhost", "Content-Type": "application/json", "Accept": "application/json"}
        usual |= {"Authorization": f"Bearer {token}"} if token else {}
        lines = [f"POST {path} HTTP/1.1", *(f"{name}: {value}" for name, value in (usual | headers).items())]
        self.socket.sendall("\r\n".join([*lines, "", ""]).encode() + then)

    def reply(self):
        """Its status and text."""
        with http.client.HTTPResponse(self.socket) as response:
            response.begin()
            return response.status, response.read().decode()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

"""Stands between Brain and a real node, to add TLS and a password, or to fail as a cluster can."""

import json
import ssl
import subprocess
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Proxy(ThreadingHTTPServer):
    def __init__(self, node, certificate=None, login=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.node = node
        self.login = login
        self.is_down = False
        self.refusals = []  # statuses: each answers one request with a page, as a balancer would
        self.insights = None  # the settings of the Query Insights plugin, which the tests' node lacks
        self.may_configure = True
        self.searches = 0
        self.item_failures = []  # statuses: each fails the first item of one bulk request
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def forward(self):
        proxy = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if proxy.is_down:
            return None  # the connection closes with no reply
        if (
            proxy.login
            and self.headers["Authorization"] != f"Basic {b64encode(proxy.login.encode()).decode()}"
        ):
            return self.reply(401, b"Unauthorized")
        if proxy.refusals:
            return self.reply(proxy.refusals.pop(0), b"<html>Try again later</html>", "text/html")
        if self.path.startswith("/_cluster/settings") and proxy.insights:
            return self.configure(body)
        proxy.searches += "search" in self.path and b'"words"' in body
        if self.path.startswith("/_bulk") and b'"words"' in body and proxy.item_failures:
            rest = body.split(b"\n", 2)[2]
            failure = {"index": {"status": proxy.item_failures.pop(0), "error": {"type": "some_exception"}}}
            items = [failure, *(self.send(rest).json()["items"] if rest else ())]
            return self.reply(200, json.dumps({"items": items}).encode())
        response = self.send(body)
        return self.reply(response.status_code, response.content)

    do_GET = do_POST = do_PUT = do_DELETE = forward

    def configure(self, body):
        proxy = self.server
        if self.command == "GET":
            settings = self.send(body).json()
            settings["persistent"] |= proxy.insights
            return self.reply(200, json.dumps(settings).encode())
        if not proxy.may_configure:
            return self.reply(403, b'{"error": {"type": "security_exception"}}')
        proxy.insights |= json.loads(body)["persistent"]
        return self.reply(200, b'{"acknowledged": true}')

    def send(self, body):
        headers = {"Content-Type": "application/json"}
        return self.server.node.request(self.command, self.path, content=body, headers=headers)

    def reply(self, status, body, content_type="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def self_signed(path):
    """A key and its certificate for 127.0.0.1, in one file."""
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=node -addext subjectAltName=IP:127.0.0.1"
    made = subprocess.run([*command.split(), "-keyout", "-"], check=True, capture_output=True)
    path.write_bytes(made.stdout)
    return path

"""A chat model on loopback that says what a test has told it to."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SILENCE = object()


class ScriptedModel(ThreadingHTTPServer):
    """Each of `replies` is the model's text, an object to give as JSON text, `(status, body)` or SILENCE."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.replies = []
        self.requests = []
        self.has_stopped = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.has_stopped.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request | {"path": self.path, "key": self.headers["Authorization"]})
        reply = self.server.replies.pop(0)
        if reply is SILENCE:
            self.server.has_stopped.wait()
            return
        status, body = reply if isinstance(reply, tuple) else (200, _completion(reply))
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        """It would mix with the output under test."""


def _completion(reply):
    content = reply if isinstance(reply, str) else json.dumps(reply)
    return json.dumps({"choices": [{"message": {"content": content}, "finish_reason": "stop"}]})

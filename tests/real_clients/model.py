"""A scripted model on loopback, which speaks the streaming APIs of Anthropic, OpenAI and Google.

It is also the clients' proxy for every other host, and refuses those, so that they reach nothing else.
"""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Call(NamedTuple):
    tool: str  # one of the client's own, or one of Brain's as "brain:search"
    arguments: dict


class Anthropic:
    @staticmethod
    def tools(request):
        return {tool["name"]: {"name": tool["name"]} for tool in request.get("tools", [])}

    @staticmethod
    def results(request):
        blocks = (block for turn in request["messages"] for block in turn["content"])
        return [block for block in blocks if isinstance(block, dict) and block["type"] == "tool_result"]

    @staticmethod
    def events(number, text, tool, arguments):
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "scripted"}
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": text}
        if tool:
            block = {"type": "tool_use", "id": f"toolu_{number}", "input": {}} | tool
            delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        return [
            {"type": "message_start", "message": message | {"content": [], "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {
                "type": "message_delta",
                "delta": {"stop_reason": "tool_use" if tool else "end_turn"},
                "usage": usage,
            },
            {"type": "message_stop"},
        ]


class OpenAI:
    @staticmethod
    def tools(request):
        tools = {}
        for item in request.get("tools", []):
            if item["type"] == "function":
                tools[item["name"]] = {"name": item["name"]}
            for tool in item.get("tools", []):
                tools[f"{item['name']}_{tool['name']}"] = {"namespace": item["name"], "name": tool["name"]}
        return tools

    @staticmethod
    def results(request):
        return [item for item in request["input"] if item.get("type") == "function_call_output"]

    @staticmethod
    def events(number, text, tool, arguments):
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
        if tool:
            item = {
                "type": "function_call",
                "call_id": f"call_{number}",
                "arguments": json.dumps(arguments),
            } | tool
        return [
            {"type": "response.created", "response": {"id": f"resp_{number}"}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": f"resp_{number}"}},
        ]


class OpenAIChat:
    @staticmethod
    def tools(request):
        functions = (tool["function"] for tool in request.get("tools", []) if "function" in tool)
        return {function["name"]: {"name": function["name"]} for function in functions}

    @staticmethod
    def results(request):
        return [message for message in request["messages"] if message["role"] == "tool"]

    @staticmethod
    def events(number, text, tool, arguments):
        delta = {"role": "assistant", "content": text}
        if tool:
            function = tool | {"arguments": json.dumps(arguments)}
            call = {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
            delta = {"role": "assistant", "tool_calls": [call]}
        chunk = {"id": f"chat_{number}", "object": "chat.completion.chunk", "model": "scripted"}
        ending = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if tool else "stop"}
        return [chunk | {"choices": [{"index": 0, "delta": delta}]}, chunk | {"choices": [ending]}]


class Google:
    @staticmethod
    def tools(request):
        groups = (group.get("functionDeclarations", []) for group in request.get("tools", []))
        return {tool["name"]: tool for group in groups for tool in group}

    @staticmethod
    def results(request):
        return [part for turn in request["contents"] for part in turn["parts"] if "functionResponse" in part]

    @staticmethod
    def events(number, text, tool, arguments):
        part = {"text": text}
        if tool:  # the client adds this argument to every schema, and a real model fills it in
            part = {"functionCall": {"name": tool["name"], "args": arguments | {"wait_for_previous": True}}}
        return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


_APIS = {
    "/messages": Anthropic,
    "/responses": OpenAI,
    "/chat/completions": OpenAIChat,
    ":streamGenerateContent": Google,
}


class Model(ThreadingHTTPServer):
    """Makes each of `calls` in turn, and then says `answer`."""

    def __init__(self, calls, answer):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.calls, self.answer = calls, answer
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.prompts = []  # each request of the conversation, as text
        self.asides = []  # and each other one, such as for a title
        self.results = []  # what the client passed on of each tool's result, as text

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05]).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def reply(self, api, request):
        tools = {re.sub(".*brain[-_]+", "brain:", name): tool for name, tool in api.tools(request).items()}
        (self.prompts if tools else self.asides).append(json.dumps(request, ensure_ascii=False))
        if not tools:
            return api.events("aside", "A scripted session", None, None)
        results = api.results(request)
        self.results = list(map(str, results))
        if (step := len(results)) == len(self.calls):
            return api.events(step, self.answer, None, None)
        call = self.calls[step]
        if call.tool not in tools:
            return api.events(step, f"The client offers no {call.tool}, only {', '.join(tools)}.", None, None)
        return api.events(step, "", tools[call.tool], call.arguments)


class _Handler(BaseHTTPRequestHandler):
    """Any other method, a proxy's CONNECT among them, gets 501."""

    def do_POST(self):
        body, path = self.rfile.read(int(self.headers["Content-Length"])), self.path.partition("?")[0]
        if not (api := next((api for ending, api in _APIS.items() if path.endswith(ending)), None)):
            self.send_error(404)
            return
        events = self.server.reply(api, json.loads(body))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass

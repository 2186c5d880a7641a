"""A stand-in for faults and for services out of reach. `test_replies.py` holds it to real ones."""

import json
import re
import socket
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DIGEST = "6114515d" * 8
DROP = "drop the connection"


@dataclass
class Request:
    path: str
    headers: dict
    body: dict | None

    @property
    def prompt(self):
        return self.body["messages"][-1]["content"]


@dataclass
class Response:
    status: int
    body: object  # JSON, or an iterator of bytes
    headers: dict = field(default_factory=dict)


def error(status, message, **headers):
    return Response(status, {"error": {"message": message, "type": "error", "code": None}}, headers)


def sums(prompt):
    if "JSON" in prompt:
        return '{"answer": "yes"}'
    return str(sum(map(int, re.findall(r"\d+", prompt))))


class FakeServer:
    """It answers sums. `fault(request)` may give a response of its own, or DROP, for a chat;
    `alter(response)` may change the one that would be sent.
    """

    def __init__(self, kind="ollama"):
        self.kind, self.version, self.models = kind, "0.24.0", {"small:1b": DIGEST}
        self.reply, self.fault, self.alter = sums, lambda request: None, lambda response: None
        self.delay_s, self.context, self.upstream, self.usd = 0, 4096, "CoreWeave", 0.001
        self.requests, self.in_flight, self.peak = [], 0, 0
        self._lock = threading.Lock()
        self._http = _Http(("127.0.0.1", 0), _Handler)
        self._http.fake = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *raised):
        self._http.shutdown()
        self._http.server_close()

    @property
    def chats(self):
        return [one for one in self.requests if re.search("/completions|/messages", one.path)]

    def respond(self, request):
        self.requests.append(request)
        path = request.path.partition("?")[0]
        if not path.endswith(("/chat/completions", "/messages")):
            found = self._identity().get(path)
            return Response(200, found) if found else Response(404, "404 page not found")
        with self._lock:
            self.in_flight += 1
            self.peak = max(self.peak, self.in_flight)
        try:
            time.sleep(self.delay_s)
            response = self.fault(request) or self._chat(request)
        finally:
            with self._lock:
                self.in_flight -= 1
        return response

    def _identity(self):
        tags = [
            {
                "name": name,
                "model": name,
                "modified_at": f"2027-01-02T18:34:49.{int(digest[:6], 16)}Z",
                "digest": digest,
                "details": {"format": "gguf", "quantization_level": "Q8_0"},
            }
            for name, digest in self.models.items()
        ]
        loaded = [
            {"name": tag["name"], "digest": tag["digest"], "context_length": self.context}
            for tag in tags
        ]
        own = (
            {"root": "/weights/small", "max_model_len": self.context} if self.kind == "vllm" else {}
        )
        rows = [
            {"id": name, "object": "model", "owned_by": self.kind, **own} for name in self.models
        ]
        hosts = [
            {"tag": "coreweave/fp4", "provider_name": "CoreWeave", "quantization": "fp4"},
            {"tag": "amazon-bedrock", "provider_name": "Bedrock", "quantization": "unknown"},
        ]
        aliases = [
            {"model_name": name, "litellm_params": {"model": "ollama_chat/smol:q8"}}
            for name in self.models
        ]
        return {"/v1/models": {"object": "list", "data": rows}} | {
            "ollama": {
                "/api/version": {"version": self.version},
                "/api/tags": {"models": tags},
                "/api/ps": {"models": loaded},
            },
            "vllm": {"/version": {"version": self.version}},
            "litellm": {"/health/liveliness": "I'm alive!", "/model/info": {"data": aliases}},
            "openrouter": {"/v1/models/small:1b/endpoints": {"data": {"endpoints": hosts}}},
        }.get(self.kind, {})

    def _chat(self, request):
        model, text = request.body["model"], self.reply(request.prompt)
        if model not in self.models:
            return error(404, f"model '{model}' not found")
        tokens_in, tokens_out = len(request.prompt.split()), len(text.split())
        if self.kind == "anthropic":
            body = {"id": "msg_1", "type": "message", "role": "assistant", "model": model}
            body |= {"stop_reason": "end_turn", "content": [{"type": "text", "text": text}]}
            body["usage"] = {"input_tokens": tokens_in, "output_tokens": tokens_out}
        else:
            message = {"role": "assistant", "content": text}
            body = {"id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": model}
            body["choices"] = [{"index": 0, "message": message, "finish_reason": "stop"}]
            body["usage"] = {"prompt_tokens": tokens_in, "completion_tokens": tokens_out}
            body["usage"]["total_tokens"] = tokens_in + tokens_out
        response = Response(200, body)
        if self.kind == "openrouter":
            body["provider"], body["usage"]["cost"] = self.upstream, self.usd
        if self.kind == "litellm":
            response.headers["x-litellm-model-name"] = "ollama_chat/smol:q8"
            response.headers["x-litellm-response-cost"] = str(self.usd)
        self.alter(response)
        return response


class _Http(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        """A client that was killed, or gave up, is what many tests are about."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        sent = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.fake.respond(Request(self.path, headers, json.loads(sent or "null")))
        if response == DROP:
            self.close_connection = True
            self.connection.shutdown(socket.SHUT_RDWR)
            return
        self.send_response(response.status)
        for name, value in response.headers.items():
            self.send_header(name.replace("_", "-"), value)
        if hasattr(response.body, "__next__"):
            self.close_connection, chunks = True, response.body
        else:
            chunks = [json.dumps(response.body).encode()]
            self.send_header("content-length", len(chunks[0]))
        self.end_headers()
        for chunk in chunks:
            self.wfile.write(chunk)

    do_GET = do_POST

    def log_message(self, *ignored):
        pass

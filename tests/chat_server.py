"""A server on loopback that speaks OpenAI's chat protocol."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(text, reason="stop"):
    return 200, {"choices": [{"message": {"content": text}, "finish_reason": reason}]}


def echo(body):
    """The text to reword, or else the last example, with a word before it."""
    *earlier, last = [message["content"] for message in body["messages"]]
    text = last.partition("\n\n")[2] or earlier[-1]
    return completion(f"{['Well', 'Look'][body['seed'] % 2]}, {text}")


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers["Authorization"], body))
        status, reply = self.server.answer(body)
        # The client may have given up waiting.
        with suppress(ConnectionError):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


@contextmanager
def chat_server():
    """It keeps its `requests`, and replies with what `answer` makes of each."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.requests, server.answer, server.url = [], echo, f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()

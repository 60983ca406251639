"""Models for people to wear."""

from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from people_parts.crowd import figure_file


class Avatars(ThreadingHTTPServer):
    """A web server that has ever new ones."""

    def __init__(self, chance):
        super().__init__(("127.0.0.1", 0), _Handler)
        self._chance, self.fetched = chance, set()
        Thread(target=self.serve_forever, daemon=True).start()

    def new(self):
        return self.url_of(f"/{self._chance.randrange(10**6)}.glb")

    def url_of(self, path):
        return f"http://127.0.0.1:{self.server_port}{path}"

    def handle_error(self, *_):
        """A client that is killed hangs up."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = figure_file(shade=int(self.path[1:].removesuffix(".glb")) / 10**6)
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
        self.server.fetched.add(self.server.url_of(self.path))

    def log_message(self, *_):
        pass

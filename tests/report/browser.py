"""A headless Chromium or Firefox that runs scripts on a page. It needs no WebDriver: driver.js asks a local server."""

import contextlib
import json
import os
import queue
import signal
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.support import need, write_tree

FRAME = b'<!DOCTYPE html><iframe style="height: 800px; border: 0"></iframe><script type="module">%s</script>'


def command(name, profile, port):
    """The server is the browser's proxy too, so that its background requests go nowhere."""
    if name == "chromium":
        flags = ["--no-sandbox", "--disable-gpu", f"--proxy-server=127.0.0.1:{port}", f"--user-data-dir={profile}"]
        return [need("chromium", "chromium-browser", "google-chrome"), "--headless", "--window-size=1500,1000", *flags]
    proxy = {"type": 1, "http": "127.0.0.1", "http_port": port, "ssl": "127.0.0.1", "ssl_port": port}
    lines = (f'user_pref("network.proxy.{key}", {json.dumps(value)});\n' for key, value in proxy.items())
    write_tree(profile, {"user.js": "".join(lines) + 'user_pref("network.proxy.failover_direct", false);\n'})
    return [need("firefox-esr", "firefox"), "--headless", "--no-remote", "--profile", profile]


class Browser:
    def __init__(self, name, profile):
        self._scripts, self._results = scripts, results = queue.Queue(), queue.Queue()
        self._pages = pages = {"/": FRAME % Path(__file__).with_name("driver.js").read_bytes()}

        class Handler(BaseHTTPRequestHandler):
            def reply(self, body):
                self.send_response(200 if body else 404)
                self.send_header("Content-Type", "text/html; charset=utf-8")
                self.end_headers()
                with contextlib.suppress(OSError):
                    self.wfile.write(body)

            def do_GET(self):
                self.reply(pages.get(self.path, b""))

            def do_POST(self):
                if self.path == "/next":
                    results.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                    self.reply(scripts.get().encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        port = self._server.server_port
        words = [*command(name, profile, port), f"http://127.0.0.1:{port}/"]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self._process = subprocess.Popen(words, env=os.environ | {"HOME": profile}, start_new_session=True, **quiet)
        self._is_started = False

    def run(self, page, script, width=1440):
        """Opens the file `page`, runs `script` with driver.js's tools, and returns what it put in `seen`."""
        if not self._is_started:
            self._is_started = self._results.get(timeout=180) is None
        self._pages[address := f"/{len(self._pages)}.html"] = page.read_bytes()
        self._scripts.put(f'await open("{address}", {width}); {script}')
        seen = self._results.get(timeout=120)
        assert "error" not in seen, seen["error"]
        return seen

    def close(self):
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._server.shutdown()

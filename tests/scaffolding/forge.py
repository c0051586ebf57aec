"""The part of GitHub's API that the comment needs, served to the real `gh` as its proxy."""

import contextlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

REPOSITORY = "owner/fork"
BOT = "github-actions[bot]"


class Forge(HTTPServer):
    def __init__(self, heads):
        """`heads` gives the commit of each open pull request, by number."""
        super().__init__(("127.0.0.1", 0), _Handler)
        self.heads, self.comments = heads, []
        # gh speaks plain HTTP to this one host name, so all of its requests arrive here.
        self.variables = {
            "GH_HOST": "github.localhost",
            "HTTP_PROXY": f"http://127.0.0.1:{self.server_port}",
            "NO_PROXY": "",
            "no_proxy": "",
            "GH_NO_UPDATE_NOTIFIER": "1",
            "GH_TELEMETRY": "false",
            "GITHUB_REPOSITORY": REPOSITORY,
        }

    def comment(self, number, login, body):
        self.comments.append({"id": len(self.comments), "on": number, "user": {"login": login}, "body": body})

    @contextlib.contextmanager
    def serving(self):
        with self:
            threading.Thread(target=self.serve_forever).start()
            try:
                yield self
            finally:
                self.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        """One item to a page, so that a script which reads only the first is found out."""
        address = urlsplit(self.path)
        if address.path == f"/repos/{REPOSITORY}/pulls":
            items = [{"number": number, "head": {"sha": sha}} for number, sha in self.server.heads.items()]
        else:
            items = [one for one in self.server.comments if one["on"] == self._number(r"issues/(\d+)/comments")]
        [page] = map(int, parse_qs(address.query).get("page", [1]))
        following = f'<{address._replace(query=f"page={page + 1}").geturl()}>; rel="next"' if page < len(items) else ""
        self._answer(items[page - 1 : page], following)

    def do_POST(self):
        self.server.comment(self._number(r"issues/(\d+)/comments"), BOT, self._body())
        self._answer({})

    def do_PATCH(self):
        self.server.comments[self._number(r"issues/comments/(\d+)")]["body"] = self._body()
        self._answer({})

    def _number(self, route):
        return int(re.fullmatch(f"/repos/{REPOSITORY}/{route}", urlsplit(self.path).path)[1])

    def _body(self):
        return json.loads(self.rfile.read(int(self.headers["Content-Length"])))["body"]

    def _answer(self, content, link=""):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Link", link)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

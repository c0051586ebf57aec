"""The part of GitHub's API that the workflows need, served to the real `gh` as its proxy."""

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
        self.drafts, self.assets = [], {}  # the names of draft releases, and each asset's content by its id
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
        if "/releases/assets/" in address.path:
            return self._send(self.server.assets[self._number(r"releases/assets/(\d+)")])
        if address.path == f"/repos/{REPOSITORY}/releases":
            items = [{"name": "1.0", "draft": False, "assets": []}, *map(self._draft, self.server.drafts)]
        elif address.path == f"/repos/{REPOSITORY}/pulls":
            items = [{"number": number, "head": {"sha": sha}} for number, sha in self.server.heads.items()]
        else:
            items = [one for one in self.server.comments if one["on"] == self._number(r"issues/(\d+)/comments")]
        [page] = map(int, parse_qs(address.query).get("page", [1]))
        following = f'<{address._replace(query=f"page={page + 1}").geturl()}>; rel="next"' if page < len(items) else ""
        return self._answer(items[page - 1 : page], following)

    def do_POST(self):
        path = urlsplit(self.path).path
        if path.endswith("/releases"):
            self.server.drafts.append(json.loads(self._content())["name"])
            self._answer(self._draft(self.server.drafts[-1]))
        elif path.endswith("/assets"):
            self.server.assets[number := max(self.server.assets, default=0) + 1] = self._content()
            self._answer({"id": number})
        else:
            self.server.comment(self._number(r"issues/(\d+)/comments"), BOT, self._body())
            self._answer({})

    def do_DELETE(self):
        del self.server.assets[self._number(r"releases/assets/(\d+)")]
        self._answer({})

    def do_PATCH(self):
        self.server.comments[self._number(r"issues/comments/(\d+)")]["body"] = self._body()
        self._answer({})

    def _number(self, route):
        return int(re.fullmatch(f"/repos/{REPOSITORY}/{route}", urlsplit(self.path).path)[1])

    def _body(self):
        return json.loads(self._content())["body"]

    def _content(self):
        return self.rfile.read(int(self.headers["Content-Length"]))

    def _draft(self, name):
        upload = f"http://api.github.localhost/repos/{REPOSITORY}/releases/1/assets{{?name,label}}"
        assets = [{"id": number, "state": "uploaded"} for number in self.server.assets]
        return {"name": name, "draft": True, "upload_url": upload, "assets": assets}

    def _answer(self, content, link=""):
        self._send(json.dumps(content).encode(), link, "application/json")

    def _send(self, content, link="", kind="application/octet-stream"):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Link", link)
        self.end_headers()
        self.wfile.write(content)

"""As much of the Hugging Face API as its client needs to download a model.

One file and the standard library only, so that a pod can run it from a ConfigMap:

    python3 server.py --port 8080 --token SECRET acme/voices=/opt/voices

Tests steer it with `POST /control/commit/OWNER/NAME`, whose body is a JSON map of files to their text and
which moves `main`, and read `GET /control/requests`, the number of requests that clients have made.
"""

import argparse
import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

API = re.compile(r"/api/models/(?P<repo>([^/]+/)??[^/]+)(/(?P<view>revision|tree)/(?P<revision>[^/]+))?")
FILE = re.compile(r"/(?P<repo>([^/]+/)??[^/]+)/(?P<view>resolve)/(?P<revision>[^/]+)/(?P<name>.+)")


@dataclass(frozen=True)
class Blob:
    content: bytes
    digest: str


@dataclass
class Repo:
    commits: dict[str, dict[str, Blob]] = field(default_factory=dict)
    branches: dict[str, str] = field(default_factory=dict)


class Hub(ThreadingHTTPServer):
    def __init__(self, host: str = "127.0.0.1", port: int = 0, token: str | None = None) -> None:
        super().__init__((host, port), Handler)
        self.token = token
        self.repos: dict[str, Repo] = {}
        self.requests = 0
        self.lists_sizes = True
        """Some mirrors leave them out of a model's description."""
        self.downloads: list[str] = []
        self.flowing = threading.Event()
        """While this is clear, downloads stop half way."""
        self.flowing.set()

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}"

    def commit(self, name: str, files: dict[str, bytes], branch: str = "main") -> str:
        """Adds or replaces files on a branch, and returns the new commit."""
        repo = self.repos.setdefault(name, Repo())
        tree = dict(repo.commits.get(repo.branches.get(branch, ""), {}))
        tree.update({path: Blob(content, hashlib.sha1(content).hexdigest()) for path, content in files.items()})
        commit = hashlib.sha1(repr(sorted((path, blob.digest) for path, blob in tree.items())).encode()).hexdigest()
        repo.commits[commit], repo.branches[branch] = tree, commit
        return commit

    def publish(self, name: str, folder: Path) -> str:
        files = [path for path in folder.rglob("*") if path.is_file()]
        return self.commit(name, {str(path.relative_to(folder)): path.read_bytes() for path in files})

    def handle_error(self, *_: Any) -> None:
        """Tests kill clients on purpose."""


class Handler(BaseHTTPRequestHandler):
    server: Hub

    def do_POST(self) -> None:
        files = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        repo = self.path.removeprefix("/control/commit/")
        self.send_json(self.server.commit(repo, {name: text.encode() for name, text in files.items()}))

    def do_GET(self) -> None:
        hub, path = self.server, urlsplit(self.path).path
        if path == "/control/requests":
            return self.send_json(hub.requests)
        hub.requests += 1
        if hub.token and self.headers["Authorization"] != f"Bearer {hub.token}":
            return self.refuse(401, "Unauthorized")
        route = API.fullmatch(path) or FILE.fullmatch(path)
        if not route or not (repo := hub.repos.get(route["repo"])):
            return self.refuse(404, "RepoNotFound")
        revision = unquote(route["revision"] or "main")
        commit = repo.branches.get(revision, revision)
        if (tree := repo.commits.get(commit)) is None:
            return self.refuse(404, "RevisionNotFound")
        if route["view"] == "resolve":
            return self.send_file(commit, tree, unquote(route["name"]))
        if route["view"] == "tree":
            return self.send_json(
                [{"type": "file", "path": n, "size": len(b.content), "oid": b.digest} for n, b in tree.items()]
            )
        files = [{"rfilename": n, "size": len(b.content), "blobId": b.digest} for n, b in tree.items()]
        files = files if hub.lists_sizes else [{"rfilename": name} for name in tree]
        return self.send_json({"id": route["repo"], "sha": commit, "siblings": files})

    do_HEAD = do_GET

    def send_file(self, commit: str, tree: dict[str, Blob], name: str) -> None:
        if not (blob := tree.get(name)):
            self.refuse(404, "EntryNotFound")
            return
        self.start(200, len(blob.content), {"X-Repo-Commit": commit, "ETag": f'"{blob.digest}"'})
        if self.command == "GET":
            half = len(blob.content) // 2
            self.wfile.write(blob.content[:half])
            self.server.downloads.append(name)
            self.server.flowing.wait()
            self.wfile.write(blob.content[half:])

    def send_json(self, value: object) -> None:
        body = json.dumps(value).encode()
        self.start(200, len(body), {"Content-Type": "application/json"})
        self.wfile.write(body)

    def refuse(self, status: int, code: str) -> None:
        self.start(status, 0, {"X-Error-Code": code})

    def start(self, status: int, length: int, headers: dict[str, str]) -> None:
        self.send_response_only(status)
        for name, value in {**headers, "Content-Length": str(length)}.items():
            self.send_header(name, value)
        self.end_headers()


def main() -> None:
    parser = argparse.ArgumentParser(description="Serve folders as model repositories.")
    parser.add_argument("repos", nargs="*", metavar="OWNER/NAME=FOLDER")
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=8080)
    parser.add_argument("--token")
    args = parser.parse_args()
    hub = Hub(args.host, args.port, args.token)
    for name, folder in (repo.split("=", 1) for repo in args.repos):
        print(name, hub.publish(name, Path(folder)), flush=True)
    hub.serve_forever()


if __name__ == "__main__":
    main()

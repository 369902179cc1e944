"""A small S3 on loopback, which keeps its requests and misbehaves as a test tells it to."""

import base64
import dataclasses
import hashlib
import http.server
import re
import threading
import time
import urllib.parse
from email.message import Message

from servers import HOST

# A slow link moves a piece at this interval.
BEAT_SECONDS = 0.05


@dataclasses.dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: Message
    body: bytes

    @property
    def signer(self):
        """The id of the key that signed it, and the region that it was signed for."""
        return re.search(r"Credential=(\w+)/\d+/([\w-]+)/", self.headers["Authorization"]).groups()

    @property
    def is_completion(self):
        return self.method == "POST" and "uploadId" in self.query


@dataclasses.dataclass
class Answer:
    status: int = 200
    body: bytes = b""
    headers: dict = dataclasses.field(default_factory=dict)
    # How many pieces the body trickles out in.
    beats: int = 0


def refusal(status, code, more="", **headers):
    body = f"<Error><Code>{code}</Code>{more}</Error>".encode()
    return Answer(status, body, {name.replace("_", "-"): it for name, it in headers.items()})


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        length, pieces = int(self.headers["Content-Length"] or 0), []
        while length and (piece := self.rfile.read(min(length, 1 << 19))):
            length -= len(piece)
            pieces.append(piece)
            time.sleep(BEAT_SECONDS * self.server.reads_slowly)
        url = urllib.parse.urlsplit(self.path)
        query = dict(urllib.parse.parse_qsl(url.query, keep_blank_values=True))
        request = Request(self.command, url.path, query, self.headers, b"".join(pieces))
        self.server.requests.append(request)
        answer = self.server.answer(request)
        if answer is None:
            self.close_connection = True
            return
        self.send_response(answer.status)
        for name, value in {"Content-Length": len(answer.body), **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        step = len(answer.body) // (answer.beats + 1) + 1
        for start in range(0, len(answer.body) * (self.command != "HEAD"), step):
            time.sleep(BEAT_SECONDS * bool(answer.beats))
            self.wfile.write(answer.body[start : start + step])

    do_HEAD = do_PUT = do_POST = do_DELETE = do_GET

    def log_message(self, *_):
        pass


class MockS3(http.server.ThreadingHTTPServer):
    """A test replaces `answer`, which may call `serve`. Answering None drops the connection."""

    def __init__(self):
        super().__init__((HOST, 0), Handler)
        self.url = f"http://{HOST}:{self.server_port}"
        self.requests, self.objects, self.uploads = [], {}, {}
        self.answer, self.reads_slowly = self.serve, False
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def serve(self, request):
        if request.method in ("GET", "HEAD"):
            return self.read(request)
        if "uploads" in request.query:
            name = str(len(self.requests))
            self.uploads[name] = {}, request.headers
            result = "InitiateMultipartUploadResult"
            return Answer(body=f"<{result}><UploadId>{name}</UploadId></{result}>".encode())
        digest = base64.b64encode(hashlib.md5(request.body).digest()).decode()
        if request.headers.get("Content-MD5", digest) != digest:
            return refusal(400, "BadDigest")
        if "uploadId" in request.query:
            return self.continue_upload(request)
        self.objects[request.path] = request.body, request.headers
        return Answer(headers={"ETag": '"whole"'})

    def continue_upload(self, request):
        if (name := request.query["uploadId"]) not in self.uploads:
            return refusal(404, "NoSuchUpload")
        if request.method == "PUT":
            self.uploads[name][0][int(request.query["partNumber"])] = request.body
            return Answer(headers={"ETag": '"part"'})
        parts, headers = self.uploads.pop(name)
        if request.method == "DELETE":
            return Answer(204)
        self.objects[request.path] = b"".join(parts[it] for it in sorted(parts)), headers
        result, fields = "CompleteMultipartUploadResult", f"<Key>{request.path}</Key><ETag>1</ETag>"
        return Answer(body=f"<{result}>{fields}</{result}>".encode())

    def read(self, request):
        if request.path not in self.objects:
            return refusal(404, "NoSuchKey")
        body, saved = self.objects[request.path]
        headers = {name: it for name, it in saved.items() if name.startswith("x-amz-meta-")}
        if not request.headers["Range"]:
            return Answer(200, body, headers)
        first, last = map(int, re.findall(r"\d+", request.headers["Range"]))
        headers["Content-Range"] = f"bytes {first}-{last}/{len(body)}"
        return Answer(206, body[first : last + 1], headers)

"""Mints tokens for a GitHub App, and serves /private only for those that have not expired.

usage: token_server.py PORT PUBLIC_KEY LOG SECONDS, in the folder of the test host's servers

The log gets "minted TOKEN", "good TOKEN" and "refused WHAT". /stream sends a line for each login
that /private has seen since the stream began.
"""

import base64
import datetime
import json
import pathlib
import secrets
import socket
import ssl
import subprocess
import sys
import tempfile
import threading
import time

sys.path.insert(0, str(pathlib.Path(__file__).parents[2] / "host/servers"))
import web  # noqa: E402

APP = "4711"
INSTALLATION = "42"
port, public_key, log_path, lifetime = sys.argv[1:]
expiries = {}
logins = []


def log(text):
    with open(log_path, "a") as file:
        print(text, file=file)


def decode(segment):
    return base64.urlsafe_b64decode(segment + "==")


def is_the_apps(jwt):
    header, claims, signature = jwt.split(".")
    with tempfile.NamedTemporaryFile() as file:
        file.write(decode(signature))
        file.flush()
        check = subprocess.run(
            ["openssl", "dgst", "-sha256", "-verify", public_key, "-signature", file.name],
            input=f"{header}.{claims}".encode(), capture_output=True)
    claims = json.loads(decode(claims))
    return (check.returncode == 0 and json.loads(decode(header))["alg"] == "RS256"
            and claims["iss"] == APP and claims["iat"] <= time.time() < claims["exp"]
            and claims["exp"] <= time.time() + 600)


class Handler(web.Handler):
    def token(self):
        scheme, _, text = self.headers.get("Authorization", "").partition(" ")
        return base64.b64decode(text).decode().partition(":")[2] if scheme == "Basic" else text

    def route_app(self, path):
        if (self.command, path) != ("POST", f"installations/{INSTALLATION}/access_tokens") \
                or not is_the_apps(self.token()):
            log("refused jwt")
            return self.reply(b'{"message": "Bad credentials"}', 401)
        token = "ghs_" + secrets.token_hex(18)
        expiries[token] = int(time.time()) + int(lifetime)
        expiry = datetime.datetime.fromtimestamp(expiries[token], datetime.timezone.utc)
        log(f"minted {token}")
        self.reply(json.dumps({"token": token, "expires_at": f"{expiry:%FT%TZ}"}).encode(), 201)

    def route_private(self, path):
        token = self.token()
        logins.append(token)
        if time.time() < expiries.get(token, 0):
            log(f"good {token}")
            return self.serve(path)
        # git asks without a login first.
        if token:
            log(f"refused {token}")
        self.reply(b"", 401, {"WWW-Authenticate": 'Basic realm="private"'})

    def route_stream(self, _):
        def lines():
            sent = len(logins)
            while True:
                news = logins[sent:]
                sent += len(news)
                yield "".join(f"{line}\n" for line in news or ["quiet"]).encode()
                time.sleep(0.1)

        self.respond(200, {"Connection": "close"}, lines())


def serve(connection):
    try:
        with context.wrap_socket(connection, server_side=True) as secure:
            Handler(secure, "forge", lambda text: None)
    except OSError:
        pass


context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("server.crt", "server.key")
listener = socket.create_server(("", int(port)))
log("listening")
while True:
    threading.Thread(target=serve, args=(listener.accept()[0],), daemon=True).start()

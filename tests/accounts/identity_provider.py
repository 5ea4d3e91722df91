"""An OpenID provider on loopback, which can also sign tokens that must be refused."""

import json
import secrets
import threading
import time
from base64 import b64encode, urlsafe_b64encode
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import RSAKey

CLIENT_ID, CLIENT_SECRET = "unseat", "client-secret"


class IdentityProvider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.key = RSAKey.generate_key(2048, {"kid": "1"})
        self.grants, self.userinfo = {}, {}
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def approve(self, authorization_url, claims, key=None):
        """Act as if someone signed in there. Returns where the browser is sent back to."""
        assert authorization_url.startswith(f"{self.url}/authorize?")
        asked, now = dict(parse_qsl(urlsplit(authorization_url).query)), int(time.time())
        usual = {"iss": self.url, "aud": CLIENT_ID, "sub": "1", "iat": now, "exp": now + 60}
        claims = usual | {"nonce": asked["nonce"]} | claims
        code = secrets.token_hex()
        token = jwt.encode({"alg": "RS256", "kid": "1"}, claims, key or self.key)
        self.grants[code] = asked["code_challenge"], token
        self.userinfo = {"sub": claims["sub"]}
        return f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = self.server.url
        documents = {
            "/.well-known/openid-configuration": {
                "issuer": url,
                "authorization_endpoint": f"{url}/authorize",
                "token_endpoint": f"{url}/token",
                "userinfo_endpoint": f"{url}/userinfo",
                "jwks_uri": f"{url}/keys",
                "id_token_signing_alg_values_supported": ["RS256"],
            },
            "/keys": {"keys": [self.server.key.as_dict(private=False)]},
            "/userinfo": self.server.userinfo,
        }
        self.answer(200, documents.get(self.path, {}))

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        client = b64encode(f"{CLIENT_ID}:{CLIENT_SECRET}".encode()).decode()
        if self.headers["Authorization"] != f"Basic {client}":
            return self.answer(401, {"error": "invalid_client"})
        challenge, token = self.server.grants.pop(form["code"], ("", ""))
        proof = urlsafe_b64encode(sha256(form["code_verifier"].encode()).digest()).decode()
        if proof.rstrip("=") != challenge:
            return self.answer(400, {"error": "invalid_grant"})
        return self.answer(200, {"access_token": "a", "token_type": "Bearer", "id_token": token})

    def answer(self, status, document):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())

    def log_message(self, *args):
        pass

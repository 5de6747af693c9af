"""A stand-in for Baidu's and Alibaba's hosts, written from their documented formats."""

import hashlib
import hmac
import json
from urllib.parse import quote

from tests.helpers.model_server import Failure, ModelServer, Raw

KEY = "bce-v3/ALTAK-bearer-secret"
IAM = {"QIANFAN_ACCESS_KEY": "iam-access-id", "QIANFAN_SECRET_KEY": "iam-secret-key"}
OAUTH = {"QIANFAN_AK": "oauth-client-id", "QIANFAN_SK": "oauth-secret-key"}
V1_PATH = "/rpc/2.0/ai_custom/v1/wenxinworkshop/chat/"


def addresses(origin):
    """Every address that either SDK knows."""
    return {
        "QIANFAN_BASE_URL": origin,
        "QIANFAN_CONSOLE_API_BASE_URL": origin,
        "QIANFAN_IAM_BASE_URL": origin,
        "DASHSCOPE_HTTP_BASE_URL": f"{origin}/api/v1",
        "DASHSCOPE_COMPATIBLE_BASE_URL": f"{origin}/compatible-mode/v1",
        "DASHSCOPE_WEBSOCKET_BASE_URL": origin.replace("http", "ws"),
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }


def v1(text, end=True, **fields):
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
    return {"result": text, "is_end": end, "is_truncated": False, "usage": usage, **fields}


def native(text, finish="stop", **fields):
    choice = {"message": {"role": "assistant", "content": text, **fields}, "finish_reason": finish}
    data = {"output": {"choices": [choice]}, "usage": {"input_tokens": 10, "output_tokens": 5}}
    return f"id:1\nevent:result\n:HTTP_STATUS/200\ndata:{json.dumps(data)}\n\n"


def native_error(code, message="No."):
    data = json.dumps({"code": code, "message": message})
    return f"id:2\nevent:error\n:HTTP_STATUS/400\ndata:{data}\n\n"


def signature(secret, prefix, method, path, headers):
    def digest(key, text):
        return hmac.new(key.encode(), text.encode(), hashlib.sha256).hexdigest()

    path, _, query = path.partition("?")
    lines = sorted(f"{name}:{quote(value, safe='')}" for name, value in headers.items())
    return digest(digest(secret, prefix), "\n".join([method, path, query, *lines]))


def is_signed(request, method="POST"):
    prefix, names, given = request.headers["authorization"].rsplit("/", 2)
    headers = {name: request.headers[name] for name in names.split(";")}
    ours = prefix.startswith(f"bce-auth-v1/{IAM['QIANFAN_ACCESS_KEY']}/")
    return ours and given == signature(
        IAM["QIANFAN_SECRET_KEY"], prefix, method, request.path, headers
    )


class Vendors(ModelServer):
    """Hands out tokens and checks signatures. It lists chats in `.chats`; `expect` scripts them."""

    def __init__(self):
        super().__init__([])
        self.expect()

    @property
    def origin(self):
        return self.url.removesuffix("/v1")

    def expect(self, *replies):
        self._replies = [Raw(reply) if isinstance(reply, list) else reply for reply in replies]
        self.chats = []
        self.tokens = 0
        self.hangups = 0

    def _item(self, number, body):
        request = self.requests[number - 1]
        for_bearer = request.path.startswith("/v1/BCE-BEARER/token")
        signed = request.headers.get("authorization", "").startswith("bce-auth-v1/")
        if signed and not is_signed(request, "GET" if for_bearer else "POST"):
            return Failure(403, {"code": "SignatureDoesNotMatch"})
        if for_bearer:
            times = {"createTime": "2020-01-01T00:00:00Z", "expireTime": "2999-01-01T00:00:00Z"}
            return Failure(201, {"token": "fetched-secret-bearer", **times})
        if request.path.startswith("/oauth/2.0/token"):
            if not request.path.endswith(f"client_secret={OAUTH['QIANFAN_SK']}"):
                reason = "Client authentication failed"
                return Failure(401, {"error": "invalid_client", "error_description": reason})
            self.tokens += 1
            return Failure(200, {"access_token": f"secret-token-{self.tokens}"})
        if request.path.endswith("/service/list"):
            return Failure(200, {"result": {"common": []}})
        self.chats.append(request)
        if not self._replies:
            return Failure(400, message="No reply is scripted.")
        return self._replies.pop(0)

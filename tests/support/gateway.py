"""A gateway served on a real socket by a thread of this process, with no Django behind it."""

import socket
import threading
import time
import uuid
from dataclasses import dataclass

import httpx
import msgspec
import uvicorn

from proxy.encryption import Cipher, hash_token
from proxy.gateway.config import Config
from proxy.gateway.hosting import Host
from proxy.gateway.serving import Protocol
from proxy.live import documents, open_live
from proxy.live.documents import Catalogue, Grant, Provider
from proxy.live.entries import Began, Ended
from tests.support.services import eventually

ENCRYPTION_KEYS = ["sample-encryption-key-for-tests-only-0123456789"]
PROVIDER_KEY = "sk-sample-provider-key-0123456789"


class RunningGateway:
    def __init__(self, live_url, encryption_keys=ENCRYPTION_KEYS, **limits):
        config = Config(live_url=str(live_url), encryption_keys=encryption_keys, **limits)
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=512)
        self.port = self._listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        options = {"lifespan": "on", "ws": "none", "log_config": None, "access_log": False}
        self.server = uvicorn.Server(
            uvicorn.Config(
                Host(config),
                http=Protocol,
                timeout_graceful_shutdown=1,
                timeout_keep_alive=600,
                **options,
            )
        )
        self._thread = threading.Thread(
            target=self.server.run, args=([self._listener],), daemon=True
        )
        self.http = httpx.Client(
            base_url=self.url,
            trust_env=False,
            verify=False,
            timeout=60,
            limits=httpx.Limits(max_connections=None),
        )

    def __enter__(self):
        self._thread.start()
        while not self.server.started:
            assert self._thread.is_alive()
            time.sleep(0.005)
        return self

    def __exit__(self, *error):
        self.http.close()
        self.stop()

    def stop(self):
        self.server.should_exit = True
        self._thread.join()


@dataclass
class Recorded:
    began: Began
    request: bytes
    ended: Ended | None = None
    reply: bytes | None = None


class Registry:
    """Publishes providers and keys as Django would, and reads the journal as a worker would."""

    def __init__(self, live_url):
        self.live = open_live(str(live_url))
        self.providers = ()
        self.live.put("install", documents.COMPLETE, b"")
        self._recorded = {}

    def publish_providers(self, *providers, overrides=()):
        self.providers = providers or self.providers
        catalogue = Catalogue(self.providers, overrides)
        self.live.put("install", documents.CATALOGUE, documents.encode(catalogue))

    def holder(self, gateway, **limits):
        key = f"hk-{uuid.uuid4().hex}"
        defaults = {"allowed_models": ("*",), "upstream_ids": tuple(p.id for p in self.providers)}
        grant = Grant(account_id=uuid.uuid4(), key_hash=hash_token(key), **defaults | limits)
        self.live.put("key", grant.key_hash, str(grant.account_id).encode())
        return Holder(self, gateway, key, grant).change()

    def recorded(self, account_id):
        while entries := self.live.claim():
            for entry in entries:
                event = entry.read()
                if isinstance(event, Began):
                    self._recorded[event.exchange_id] = Recorded(event, entry.body)
                else:
                    exchange = self._recorded[event.exchange_id]
                    exchange.ended, exchange.reply = event, entry.body
            self.live.acknowledge(entries)
        return [one for one in self._recorded.values() if one.began.account_id == account_id]


def provider_at(url, kind, name=None, api_key=PROVIDER_KEY, **fields):
    return Provider(
        id=name or kind,
        kind=kind,
        base_url=f"{url}/v1" if kind == "openai" else url,
        api_key_encrypted=Cipher(ENCRYPTION_KEYS).encrypt(api_key),
        **fields,
    )


@dataclass
class Holder:
    """Someone with a key."""

    registry: Registry
    gateway: RunningGateway
    key: str
    grant: Grant

    def change(self, **limits):
        self.grant = msgspec.structs.replace(self.grant, **limits)
        document = documents.encode(self.grant)
        self.registry.live.put("account", str(self.grant.account_id), document)
        return self

    def post(self, path, body, headers=None, *, stream=False):
        content = body if isinstance(body, bytes) else msgspec.json.encode(body)
        headers = {"authorization": f"Bearer {self.key}"} | (headers or {})
        request = self.gateway.http.build_request("POST", path, content=content, headers=headers)
        return self.gateway.http.send(request, stream=stream)

    def get(self, path, headers=None):
        headers = {"authorization": f"Bearer {self.key}"} | (headers or {})
        return self.gateway.http.get(path, headers=headers)

    @property
    def recorded(self):
        return self.registry.recorded(self.grant.account_id)

    @property
    def last(self):
        """The latest exchange, once it has ended."""
        return eventually(lambda: next((e for e in self.recorded[-1:] if e.ended), None), 20)

    @property
    def spend(self):
        return self.registry.live.spend(self.grant.account_id)

    @property
    def reserved(self):
        return self.registry.live.reserved(self.grant.account_id)

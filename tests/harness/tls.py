"""Certificates for tests, made on demand by the openssl command."""

import secrets
import ssl
import subprocess
from dataclasses import dataclass
from pathlib import Path

LOOPBACK_NAMES = "DNS:localhost,IP:127.0.0.1,IP:::1"
NEW_KEY = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256")


def _openssl(*args: object) -> None:
    subprocess.run(["openssl", *map(str, args)], check=True, capture_output=True, timeout=60)


@dataclass(frozen=True)
class Identity:
    """PEM files. The key is PKCS #8, which Java reads too."""

    cert: Path
    key: Path


class Authority:
    """`cert` is the file to trust. `identity` serves for loopback, as a server or as a client."""

    def __init__(self, home: Path, name: str = "authority") -> None:
        home.mkdir(parents=True, exist_ok=True)
        self.home = home
        self.cert, self._key = home / f"{name}.pem", home / f"{name}.key"
        files = ("-keyout", self._key, "-out", self.cert)
        usage = ("-addext", "keyUsage=keyCertSign")
        _openssl("req", "-x509", *NEW_KEY, "-nodes", "-subj", f"/CN={name}", *usage, *files)
        self.identity = self.issue(f"{name}-loopback")

    def issue(
        self, name: str, names: str = LOOPBACK_NAMES, *, days: int = 30, password: str = ""
    ) -> Identity:
        """With negative `days` it has expired."""
        made = Identity(self.home / f"{name}.pem", self.home / f"{name}.key")
        request, extensions = self.home / f"{name}.csr", self.home / f"{name}.ext"
        extensions.write_text(f"subjectAltName={names}\n")
        lock = ("-passout", f"pass:{password}") if password else ("-nodes",)
        _openssl(
            "req", *NEW_KEY, *lock, "-subj", f"/CN={name}", "-keyout", made.key, "-out", request
        )
        signer = ("-CA", self.cert, "-CAkey", self._key, "-set_serial", secrets.randbits(63))
        terms = ("-days", days, "-extfile", extensions)
        _openssl("x509", "-req", "-in", request, *signer, *terms, "-out", made.cert)
        return made

    def settings(
        self, mode: str = "enforcing", identity: Identity | None = None, client_auth: str = "none"
    ) -> dict[str, object]:
        """For a daemon that serves TLS, and calls others with it."""
        identity = identity or self.identity
        common = {"certPath": identity.cert, "keyPath": identity.key, "trustCertPath": self.cert}
        return {
            "tls.server.mode": mode,
            "tls.enable": True,
            "tls.test.mode.enable": False,
            "tls.server.need.client.auth": client_auth,
            **{f"tls.{side}.{k}": v for side in ("server", "client") for k, v in common.items()},
        }

    def context(self, identity: Identity | None = None) -> ssl.SSLContext:
        """For the `tls` option of a connection, or of a daemon, whose connections then use it."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(self.cert)
        if identity:
            context.load_cert_chain(identity.cert, identity.key)
        return context

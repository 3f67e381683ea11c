"""A private certificate authority."""

import ssl
import subprocess
from pathlib import Path

from .system import require


class Certificates:
    """`ca` is the authority's certificate; `bundle` adds the system's roots, as a user's SSL_CERT_FILE would."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.ca, self._ca_key = self._make("ca", [])
        self.bundle = folder / "bundle.pem"
        candidates = (ssl.get_default_verify_paths().openssl_cafile, "/etc/ssl/certs/ca-certificates.crt")
        system = next((Path(file).read_bytes() for file in candidates if Path(file).is_file()), b"")
        self.bundle.write_bytes(system + self.ca.read_bytes())

    def issue(self, name: str, address: str = "127.0.0.1") -> tuple[Path, Path]:
        """A certificate and its key, good for a loopback server or for a client."""
        signed = ["-CA", str(self.ca), "-CAkey", str(self._ca_key)]
        for extension in (
            f"subjectAltName=IP:{address},DNS:localhost",
            "basicConstraints=critical,CA:FALSE",
            "extendedKeyUsage=serverAuth,clientAuth",
        ):
            signed += ["-addext", extension]
        return self._make(name, signed)

    def server_context(self, protocol: str) -> ssl.SSLContext:
        """TLS for a Python server on 127.0.0.1 that offers this one ALPN protocol."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*self.issue("python"))
        context.set_alpn_protocols([protocol])
        return context

    def _make(self, name: str, options: list[str]) -> tuple[Path, Path]:
        certificate, key = self._folder / f"{name}.pem", self._folder / f"{name}.key"
        new = ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2"]
        files = ["-subj", f"/CN=http-mcp test {name}", "-out", str(certificate), "-keyout", str(key)]
        subprocess.run([str(require("openssl")), *new, *files, *options], check=True, capture_output=True)
        return certificate, key

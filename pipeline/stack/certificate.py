"""Certificates for mutual TLS between a server and its own clients."""

import ipaddress
import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from pipeline.stack.service import HOST

_LIFETIME = timedelta(days=36_500)  # Nobody is there to renew it.


def keep_certificate(path: str | os.PathLike[str], name: str, mode: int = 0o600) -> Path:
    """Writes a self-signed certificate for the host `name` and loopback, with its private key, unless it is there.

    Both ends present it and trust nothing else, so only those who can read the file can connect.
    """
    path = Path(path)
    if not path.exists():
        partial = path.with_suffix(".partial")
        partial.touch(mode)
        partial.write_bytes(_self_signed(name))
        partial.replace(path)
    return path


def _self_signed(name: str) -> bytes:
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    hosts = [x509.DNSName(name), x509.DNSName("localhost"), x509.IPAddress(ipaddress.ip_address(HOST))]
    certificate = (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + _LIFETIME)
        .add_extension(x509.SubjectAlternativeName(hosts), critical=False)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .sign(key, hashes.SHA256())
    )
    return certificate.public_bytes(Encoding.PEM) + key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())

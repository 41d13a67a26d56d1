"""How a client reaches Triton. Only the address travels with a job: each process finds its own credentials."""

import os
import re
from pathlib import Path
from typing import Any

from pipeline.core.errors import TcpnError

CA = "TCPN_TRITON_CA"
CERT = "TCPN_TRITON_CERT"
CERT_KEY = "TCPN_TRITON_CERT_KEY"
KEY = "TCPN_TRITON_KEY"
FILES = (CA, CERT, CERT_KEY)
TLS = "grpcs://"

_HEADER = "triton-grpc-protocol-tcpn-key"


def host_and_port(address: str) -> str:
    """The message does not repeat a wrong address, which may hold a key."""
    parts = re.fullmatch(r"(?:[\w.-]+|\[[0-9a-fA-F:]+\]):([0-9]{1,5})", address.removeprefix(TLS))
    if not parts or not 0 < int(parts[1]) < 2**16:
        raise TcpnError(
            f"Triton's address is HOST:PORT with its gRPC port, as in localhost:8001, or {TLS}HOST:PORT for TLS. "
            f"A key goes in {KEY}."
        )
    return parts[0]


def tls_options(address: str) -> dict[str, Any]:
    """For tritonclient. Any credential turns TLS on, so that neither a key nor a document is sent bare by mistake."""
    if not address.startswith(TLS) and not any(map(os.environ.get, (*FILES, KEY))):
        return {}
    options = {"ssl": True, "root_certificates": _pem_file(CA, "CERTIFICATE")}
    if os.environ.get(CERT) or os.environ.get(CERT_KEY):
        options["certificate_chain"] = _pem_file(CERT, "CERTIFICATE")
        if not options["certificate_chain"]:
            raise TcpnError(f"{CERT_KEY} needs its certificate in {CERT}.")
        options["private_key"] = _pem_file(CERT_KEY if os.environ.get(CERT_KEY) else CERT, "PRIVATE KEY")
    return options


def key_header() -> dict[str, str]:
    key = os.environ.get(KEY, "").strip()
    if not (key.isascii() and key.isprintable()):  # gRPC's own error would quote it.
        raise TcpnError(f"{KEY} must be one line of ASCII.")
    return {_HEADER: key} if key else {}


def anchor_files() -> None:
    """For a process that will leave its working folder."""
    os.environ.update({name: str(Path(file).expanduser().absolute()) for name in FILES if (file := os.getenv(name))})


def _pem_file(variable: str, kind: str) -> str | None:
    """The messages leave out the variable's value, in case that is the key itself."""
    if not os.environ.get(variable):
        return None
    path = Path(os.environ[variable]).expanduser()
    try:
        content = path.read_bytes()
    except OSError as error:
        raise TcpnError(f"Cannot read the file that {variable} names: {error.strerror}.") from None
    if not re.search(rf"-----BEGIN (RSA |EC )?{kind}-----".encode(), content):
        raise TcpnError(f"The file that {variable} names holds no unencrypted {kind.lower()} in PEM form.")
    return str(path)

"""Short-lived certificates for the throw-away broker."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

_PEM = serialization.Encoding.PEM


def write_certificates(folder: Path, host: str, user: str) -> tuple[Path, Path, Path]:
    """An authority's certificate, then a server's and a client's, each with its key."""
    signer, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    issuer = x509.Name.from_rfc4514_string("CN=throw-away authority")
    signing = x509.KeyUsage(True, False, False, False, False, True, True, False, False)

    def write(file: str, subject: x509.Name, key: ec.EllipticCurvePrivateKey) -> Path:
        builder = x509.CertificateBuilder(
            issuer,
            subject,
            key.public_key(),
            x509.random_serial_number(),
            now - timedelta(days=1),
            now + timedelta(days=30),
        )
        for extension, critical in (
            (x509.BasicConstraints(key is signer, None), True),
            (x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False),
            (x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), False),
            (x509.SubjectAlternativeName([x509.IPAddress(ip_address(host))]), False),
            *([(signing, True)] if key is signer else []),
        ):
            builder = builder.add_extension(extension, critical)
        content = builder.sign(signer, hashes.SHA256()).public_bytes(_PEM)
        if key is not signer:
            pkcs8 = serialization.PrivateFormat.PKCS8
            content += key.private_bytes(_PEM, pkcs8, serialization.NoEncryption())
        (folder / file).write_bytes(content)
        return folder / file

    def holder(file: str, name: str) -> Path:
        subject = x509.Name.from_rfc4514_string(f"CN={name}")
        return write(file, subject, ec.generate_private_key(ec.SECP256R1()))

    return write("ca.pem", issuer, signer), holder("server.pem", host), holder("client.pem", user)

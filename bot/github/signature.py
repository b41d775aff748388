"""Whether a webhook came from GitHub."""

from githubkit.webhooks import verify


def verify_signature(secret: str, body: bytes, signature: str) -> bool:
    # githubkit also takes SHA-1, and raises on text that is not ASCII.
    is_sha256 = signature.startswith("sha256=") and signature.isascii()
    return bool(secret) and is_sha256 and verify(secret, body, signature)

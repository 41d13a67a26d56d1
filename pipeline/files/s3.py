"""A store under a prefix of an S3 bucket, set up by the standard AWS variables and files."""

import os
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from typing import Any

import boto3
import botocore.session
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, HTTPClientError, IncompleteReadError

from pipeline.core.errors import TcpnError
from pipeline.files.base import DeniedError, FileInfo, NotFoundError, Store, StoreError

_TRIES = 10  # With their growing pauses, these ride out throttling and about a minute without service.
_DOWNLOAD_TRIES = 3
_LAST_CHARACTER = "\U0010ffff"
_CONFLICT_TRIES = 5
_KMS_PERMISSIONS = {"read": "kms:Decrypt", "write": "kms:GenerateDataKey and kms:Decrypt"}


class S3Store(Store):
    def __init__(self, uri: str) -> None:
        self._bucket, _, prefix = uri.removeprefix("s3://").rstrip("/").partition("/")
        if not self._bucket:
            raise TcpnError(f"{uri} names no bucket: write s3://BUCKET/PREFIX.")
        self._prefix = f"{prefix}/" if prefix else ""
        self.uri = uri.rstrip("/")
        self._etag_forms = ['"{}"', "{}"]
        """In the order to try. DigitalOcean Spaces and some Ceph releases match only an ETag without its quotes."""

    def __reduce__(self) -> tuple[type["S3Store"], tuple[str]]:
        """Only the address travels. Each process finds its own credentials."""
        return S3Store, (self.uri,)

    @cached_property
    def _client(self) -> Any:
        try:
            tries = int(os.environ.get("AWS_MAX_ATTEMPTS", _TRIES))
            config = Config(
                retries={"mode": "standard", "total_max_attempts": tries}, connect_timeout=10, max_pool_connections=32
            )
            session = botocore.session.get_session()
            # Dates are not used here, and parsing them is half the cost of a listing.
            session.get_component("response_parser_factory").set_parser_defaults(timestamp_parser=str)
            client = boto3.session.Session(botocore_session=session).client("s3", config=config)
            client.meta.events.register("needs-retry.s3", partial(_pause_after_429, tries))
            return client
        except ValueError as error:
            raise StoreError(f"The AWS settings are not valid: {error}.") from error

    def read_versioned(self, key: str) -> tuple[bytes, str]:
        with self._explained("read", key):
            for _ in range(_DOWNLOAD_TRIES):
                reply = self._client.get_object(**self._address(key))
                with suppress(HTTPClientError, IncompleteReadError):  # boto3 does not retry once the body has begun.
                    return reply["Body"].read(), reply["ETag"].strip('"')
        raise StoreError(f"Cannot read {self.locate(key)}: the download keeps breaking off.")

    def list(self, prefix: str = "", skip: tuple[str, ...] = ()) -> Iterator[FileInfo]:
        position: dict[str, str] = {}
        while True:
            with self._explained("list", prefix):
                page = self._client.list_objects_v2(Bucket=self._bucket, Prefix=self._prefix + prefix, **position)
            key = ""
            for item in page.get("Contents", ()):
                key = item["Key"].removeprefix(self._prefix)
                if key and not key.endswith("/") and not key.startswith(skip):
                    yield FileInfo(key, item["Size"], item["ETag"].strip('"'))
            if not page["IsTruncated"]:
                return
            position = {"ContinuationToken": page["NextContinuationToken"]}
            for skipped in skip:  # A DEST inside the SOURCE has a file for every document, so it is jumped over.
                if skipped <= key < skipped + _LAST_CHARACTER:
                    position = {"StartAfter": self._prefix + skipped + _LAST_CHARACTER}

    def stat(self, key: str) -> FileInfo | None:
        # A listing, because a HEAD of a folder's name is refused under a policy that grants only what lies below it.
        with suppress(DeniedError), self._explained("read", key):
            page = self._client.list_objects_v2(Bucket=self._bucket, Prefix=self._prefix + key, MaxKeys=1)
            exact = (item for item in page.get("Contents", ()) if item["Key"] == self._prefix + key)
            return next((FileInfo(key, item["Size"], item["ETag"].strip('"')) for item in exact), None)
        with suppress(NotFoundError, DeniedError), self._explained("read", key):
            reply = self._client.head_object(**self._address(key))
            return FileInfo(key, reply["ContentLength"], reply["ETag"].strip('"'))
        return None

    def write(self, key: str, data: bytes) -> None:
        with self._explained("write", key):
            self._client.put_object(**self._address(key), Body=data)

    def create(self, key: str, data: bytes) -> bool:
        return self._put_if(key, data, IfNoneMatch="*")

    def swap(self, key: str, expected: bytes, data: bytes) -> bool:
        try:
            for form in self._etag_forms:
                current, etag = self.read_versioned(key)
                if current != expected:
                    return False
                if self._put_if(key, data, IfMatch=form.format(etag)):
                    self._etag_forms = [form]
                    return True
            if self.read(key) != expected:
                return False
        except NotFoundError:
            return False
        raise StoreError(f"Cannot write {self.locate(key)}: the server refuses If-Match with the object's own ETag.")

    def delete(self, key: str) -> None:
        with self._explained("delete", key):
            self._client.delete_object(**self._address(key))

    def _put_if(self, key: str, data: bytes, **condition: str) -> bool:
        with self._explained("write", key):
            for attempt in range(_CONFLICT_TRIES):
                try:
                    self._client.put_object(**self._address(key), Body=data, **condition)
                    return True
                except ClientError as error:
                    reply = error.response["ResponseMetadata"]
                    if reply["HTTPStatusCode"] == 412:
                        # A try whose answer was lost may have gone through, and made the next one fail.
                        return bool(reply.get("RetryAttempts")) and self.read(key) == data
                    if reply["HTTPStatusCode"] != 409:
                        raise
                time.sleep(0.1 * 2**attempt)
        raise StoreError(f"Cannot write {self.locate(key)}: other writes keep interfering.")

    def _address(self, key: str) -> dict[str, str]:
        return {"Bucket": self._bucket, "Key": self._prefix + key}

    @contextmanager
    def _explained(self, verb: str, key: str) -> Iterator[None]:
        try:
            yield
        except ClientError as error:
            details = error.response.get("Error", {})
            code = details.get("Code")
            if code in ("NoSuchKey", "404"):
                raise NotFoundError(f"{self.locate(key)} does not exist.") from error
            kind = DeniedError if code in ("AccessDenied", "403", "InvalidObjectState") else StoreError
            cause = str(details.get("Message") or code).rstrip(".")
            if code == "AccessDenied" and verb in _KMS_PERMISSIONS:
                cause += f". A bucket with its own KMS key also needs {_KMS_PERMISSIONS[verb]}"
            raise kind(f"Cannot {verb} {self.locate(key)}: {cause}.") from error
        except BotoCoreError as error:
            raise StoreError(f"Cannot {verb} {self.locate(key)}: {' '.join(str(error).split())}.") from error


def _pause_after_429(tries: int, response: Any, attempts: int, **_: object) -> float | None:
    """Cloudflare R2 takes one write of a key each second, and botocore does not know its answer for throttling."""
    return random.uniform(1, 2) if response and response[0].status_code == 429 and attempts < tries else None

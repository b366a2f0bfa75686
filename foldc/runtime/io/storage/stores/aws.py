"""Finds the credentials, region, endpoint and certificates for S3, as the AWS tools do."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from foldc.model.errors import JobError

# By the name of one of the classes of botocore's error, whose text may quote a line of the credentials file.
_CREDENTIAL_CAUSES = {
    "MissingDependencyException": "a profile from `aws login` needs the package botocore[crt]",
    "LoginError": "the login has expired or cannot be used; run `aws login`",
    "SSOError": "the login has expired or cannot be used; run `aws sso login`",
    "TokenRetrievalError": "the login has expired or cannot be used; run `aws sso login`",
    "ProfileNotFound": "there is no such profile; check AWS_PROFILE",
    "ConfigParseError": "the config or credentials file cannot be parsed",
    "PartialCredentialsError": "an access key or its secret is missing",
    "CredentialRetrievalError": "the profile's `credential_process`, or the role's endpoint, failed",
    "ClientError": "the profile's role was refused",
    "RuntimeError": "they have expired",
}


class S3Settings(NamedTuple):
    region: str
    # None for Amazon's.
    endpoint: str | None
    # The certificates of further authorities, as PEM.
    certificates: str | None
    # None if the keys are in the environment.
    credentials: Callable[[], Any] | None
    # The file that the certificates are from.
    bundle: str | None = None


def _profile() -> tuple[dict[str, str], Callable[[], Any]]:
    """Its settings and credentials, with SSO, roles and all."""
    import botocore.session

    def credentials() -> Any:
        key, secret, token = found.get_frozen_credentials()[:3]
        renew = datetime.now(UTC) + timedelta(minutes=10)
        return {"access_key_id": key, "secret_access_key": secret, "token": token, "expires_at": renew}

    try:
        session = botocore.session.Session()
        profile, found = session.get_scoped_config(), session.get_credentials()
        if found:
            credentials()
    except Exception as error:  # Its providers raise all kinds.
        causes = filter(None, (_CREDENTIAL_CAUSES.get(kind.__name__) for kind in type(error).__mro__))
        other = f"the profile cannot be used ({type(error).__name__}); `aws sts get-caller-identity` can say why"
        raise JobError(f"cannot get AWS credentials: {next(causes, other)}") from None
    if not found:
        raise JobError("no AWS credentials were found; set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
    service = session.full_config.get("services", {}).get(profile.get("services"), {}).get("s3", {})
    return {**profile, **service}, credentials


def _certificates(path: str) -> str:
    try:
        with open(path, encoding="ascii", errors="ignore") as file:
            text = file.read()
    except OSError as error:
        raise JobError(f"cannot read the CA bundle {path}: {error.strerror}") from None
    if "BEGIN CERTIFICATE" not in text:
        raise JobError(f"the CA bundle {path} holds no certificate in PEM form")
    return text


def s3_settings() -> S3Settings:
    get = os.environ.get
    has_keys = get("AWS_ACCESS_KEY_ID") and get("AWS_SECRET_ACCESS_KEY")
    has_settings = os.path.exists(os.path.expanduser(get("AWS_CONFIG_FILE", "~/.aws/config")))
    # Importing botocore takes a quarter of a second.
    profile, credentials = _profile() if has_settings or not has_keys else ({}, None)
    endpoint = get("AWS_ENDPOINT_URL_S3") or get("AWS_ENDPOINT_URL") or profile.get("endpoint_url")
    if endpoint and not re.match(r"https?://[^\s/]+(/\S*)?\Z", endpoint):
        raise JobError(
            "the S3 endpoint of the environment or profile must be a URL that starts with http:// or https://"
        )
    bundle = get("AWS_CA_BUNDLE") or profile.get("ca_bundle")
    region = get("AWS_REGION") or get("AWS_DEFAULT_REGION") or profile.get("region", "us-east-1")
    bundle = bundle and os.path.expanduser(bundle)
    return S3Settings(region, endpoint, bundle and _certificates(bundle), credentials, bundle)


def bucket_region(bucket: str, settings: S3Settings) -> str | None:
    """S3 names it in any answer about the bucket, even a refusal, so the request needs no signature."""
    import ssl
    from http.client import HTTPException
    from urllib.error import HTTPError
    from urllib.request import Request, urlopen

    context = ssl.create_default_context()
    endpoint = settings.endpoint or f"https://s3.{settings.region}.amazonaws.com"
    with suppress(OSError, HTTPException):
        if settings.certificates:
            context.load_verify_locations(cadata=settings.certificates)
        try:
            answer = urlopen(Request(f"{endpoint.rstrip('/')}/{bucket}", method="HEAD"), timeout=30, context=context)
        except HTTPError as refusal:
            answer = refusal
        with answer:
            region: str = answer.headers.get("x-amz-bucket-region", "")
        return region if re.fullmatch(r"[\w-]+", region, re.ASCII) else None
    return None

"""Puts a store's failures into foldc's words. The library's own quote the endpoint, and may quote a key."""

from __future__ import annotations

import errno
import re
from collections.abc import Iterator
from contextlib import contextmanager

OTHER_REGION = errno.EREMOTE
_DENIED = "access is denied; check the credentials and what they may do"
# By the code in the store's answer, or else its status.
_ANSWERS = (
    ("NoSuchBucket|ContainerNotFound", errno.ENXIO, "there is no such bucket"),
    ("InvalidAccessKeyId", errno.EACCES, "the store does not know the access key; check the credentials"),
    ("SignatureDoesNotMatch|AuthenticationFailed", errno.EACCES, "the secret key is wrong; check the credentials"),
    ("ExpiredToken|InvalidToken.*", errno.EACCES, "the session token is wrong or has expired"),
    ("RequestTimeTooSkewed", errno.EACCES, "this machine's clock is too far from the store's"),
    ("AuthorizationHeaderMalformed|30[17]", OTHER_REGION, "the bucket is in another region; set AWS_REGION"),
    ("AccessDenied|40[13]", errno.EACCES, _DENIED),
    (".*StorageFull|507", errno.ENOSPC, "the store is full"),
    ("501", errno.ENOTSUP, "the store does not support the request; foldc needs conditional writes"),
)
# By the library's words, where there was no answer.
_SILENCES = (
    ("redirect without LOCATION", OTHER_REGION, "the bucket is in another region; set AWS_REGION"),
    ("External AWS credential provider", errno.EACCES, "the AWS credentials have expired, and cannot be renewed"),
    ("[Cc]ertificate", errno.EIO, "the store's certificate is not trusted; AWS_CA_BUNDLE can name its authority's"),
    ("timed out|TimedOut", errno.ETIMEDOUT, "the store stopped answering"),
    ("error sending request|body error|Connect", errno.EIO, "the store cannot be reached, or stopped answering"),
)


def cause_of(text: str) -> tuple[int, str]:
    """The text also holds the object's name, whose words must not count."""
    code = re.search(r"<Code>(\w+)</Code>|\(code: (\w+)\)", text)
    status = re.search(r"status code: (\d+)([A-Za-z ]*)", text)
    if answers := [*(filter(None, code.groups()) if code else ()), *([status[1]] if status else ())]:
        known = (cause for cause in _ANSWERS if any(re.fullmatch(cause[0], answer) for answer in answers))
        answered = f"{status[1]}{status[2].rstrip()}" if status else answers[0]
        return next(known, ("", errno.EIO, f"the store answered {answered}"))[1:]
    words = re.sub(r'\S+://\S+|(path|query|data)\w*: (Some\(\s*)?"?\S+', "", text)
    known = (cause for cause in _SILENCES if re.search(cause[0], words))
    return next(known, ("", errno.EIO, "a request to the store failed"))[1:]


@contextmanager
def store_errors(uri: str) -> Iterator[None]:
    """FileNotFoundError is for a missing object, and FileExistsError for a request whose condition failed."""
    from obstore import exceptions

    try:
        yield
    except (exceptions.PreconditionError, exceptions.AlreadyExistsError):
        raise FileExistsError(errno.EEXIST, "it was replaced during the run", uri) from None
    except (exceptions.BaseError, OSError, ValueError) as error:
        code, reason = cause_of(str(error))
        if isinstance(error, FileNotFoundError) and code != errno.ENXIO:
            code, reason = errno.ENOENT, "it was removed during the run"
        elif isinstance(error, exceptions.InvalidPathError | ValueError) or "Could not parse path" in str(error):
            code, reason = errno.EINVAL, "a name here is empty, `.` or `..`, or holds a control character"
        raise OSError(code, reason, uri) from None

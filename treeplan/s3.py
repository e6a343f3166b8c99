"""S3 that waits out an outage.

The libraries' own settings cannot: they count attempts and not time, botocore's run out of a quota and do not cover
the body of an answer, and those of s3fs skip HTTP 500 and are lost in a pickle. So they are off, and this is the
one place that retries.
"""

import asyncio
import io
import os
import random
import time
from typing import Any

from s3fs import S3FileSystem  # type: ignore[import-untyped]

from treeplan.errors import UsageError, is_outage, lacks_instance_credentials

_CREDENTIALS_SECONDS = 15
"""A machine that has no credentials at all looks like an instance that is slow to give them, so this wait is short."""


class PatientS3(S3FileSystem):
    retries = 1

    def _prepare_config_kwargs(self) -> dict[str, Any]:
        return super()._prepare_config_kwargs() | {"retries": {"total_max_attempts": 1}}

    async def _call_s3(self, method: str, *args: Any, **kwargs: Any) -> Any:
        began, patience, pause = time.monotonic(), _patience(), 0.1
        needs_new_client = False
        while True:
            try:
                if needs_new_client:  # A client that was made without credentials never asks for them again.
                    await self.set_session(refresh=True)
                answer = await super()._call_s3(method, *args, **kwargs)
                if method == "get_object":
                    async with answer["Body"]:
                        answer["Body"] = _Received(await answer["Body"].read())
                return answer
            except Exception as error:
                needs_new_client = lacks_instance_credentials(error)
                seconds = min(patience, _CREDENTIALS_SECONDS) if needs_new_client else patience
                if not is_outage(error) or time.monotonic() - began >= seconds:
                    raise
            await asyncio.sleep(pause * random.uniform(0.5, 1))
            pause = min(2 * pause, 5)

    async def _isfile(self, path: str) -> bool:
        """fsspec would take an outage for "no", and Arrow would then report a missing file."""
        return await self._exists(path) and (await self._info(path))["type"] == "file"


class _Received(io.BytesIO):
    async def read(self, size: int | None = -1) -> bytes:  # type: ignore[override]
        return super().read(size)


def _patience() -> float:
    try:
        return float(os.environ.get("TREEPLAN_RETRY_SECONDS") or 90)
    except ValueError:
        raise UsageError("TREEPLAN_RETRY_SECONDS is not a number.", "Give seconds, such as 90.") from None

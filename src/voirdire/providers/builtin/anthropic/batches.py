"""Anthropic's batch API."""

from collections.abc import Collection
from typing import Any

import httpx2
import orjson

from voirdire.providers.batch.api import CANCELLED, EXPIRED, Ending, Result, batch_id, read_results
from voirdire.providers.batch.log import Batch

_CLOCKS_DIFFER = 3600
_ERROR_STATUS = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
}


class AnthropicBatches:
    most_requests, most_bytes, labels = 100_000, 255_000_000, False
    _PATH = "/v1/messages/batches"

    def __init__(self, client: Any) -> None:
        self.client = client

    def line(self, name: str, body: dict[str, Any]) -> bytes:
        return orjson.dumps({"custom_id": name, "params": body})

    async def check(self) -> None:
        await self.client.messages.batches.list(limit=1)

    async def stage(self, token: str, lines: list[bytes]) -> Any:
        return b'{"requests":[%b]}' % b",".join(lines)

    async def create(self, token: str, staged: Any) -> str:
        reply = await self.client.post(self._PATH, content=staged, cast_to=httpx2.Response)
        return batch_id(reply.json()["id"])

    async def candidates(self, batch: Batch, known: Collection[str]) -> list[str]:
        """A batch takes no label here, so only its results can show whose it is."""
        found = []
        async for listed in self.client.messages.batches.list(limit=100):
            if listed.created_at.timestamp() < batch.created - _CLOCKS_DIFFER:
                break
            if listed.id not in known and sum(listed.request_counts.to_dict().values()) == batch.size:
                found.append(listed.id)
        return found

    async def ending(self, remote_id: str) -> Ending | None:
        batch = await self.client.messages.batches.retrieve(remote_id)
        if batch.processing_status != "ended":
            return None
        if batch.archived_at:
            return Ending()
        # Not `results_url`: the key goes to the judge's own address and no other.
        results = await read_results(self.client, f"{self._PATH}/{remote_id}/results", self._result)
        if len(results) < sum(batch.request_counts.to_dict().values()):
            raise ValueError("the results are cut short")
        return Ending(results)

    @staticmethod
    def _result(row: Any) -> Result:
        result = row["result"]
        if result["type"] == "succeeded":
            return 200, orjson.dumps(result["message"])
        if result["type"] == "errored":
            return _ERROR_STATUS.get(result["error"]["error"]["type"], 500), orjson.dumps(result["error"])
        return CANCELLED if result["type"] == "canceled" else EXPIRED

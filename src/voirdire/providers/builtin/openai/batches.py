"""OpenAI's batch API."""

from collections.abc import Collection
from typing import Any
from urllib.parse import quote

import orjson

from voirdire.providers.batch.api import CANCELLED, EXPIRED, Ending, Result, batch_id, read_results
from voirdire.providers.batch.log import Batch


class OpenAIBatches:
    most_requests, most_bytes, labels = 50_000, 199_000_000, True
    _ENDPOINT = "/v1/chat/completions"

    def __init__(self, client: Any) -> None:
        self.client = client

    def line(self, name: str, body: dict[str, Any]) -> bytes:
        return orjson.dumps({"custom_id": name, "method": "POST", "url": self._ENDPOINT, "body": body})

    async def check(self) -> None:
        await self.client.batches.list(limit=1)

    async def stage(self, token: str, lines: list[bytes]) -> Any:
        upload = f"voirdire-{token}.jsonl", b"\n".join([*lines, b""])
        return (await self.client.files.create(file=upload, purpose="batch")).id

    async def create(self, token: str, staged: Any) -> str:
        made = await self.client.batches.create(
            input_file_id=staged,
            endpoint=self._ENDPOINT,
            completion_window="24h",
            metadata={"voirdire": token},
        )
        return batch_id(made.id)

    async def candidates(self, batch: Batch, known: Collection[str]) -> list[str]:
        async for listed in self.client.batches.list(limit=100):
            if (listed.metadata or {}).get("voirdire") == batch.token:
                return [listed.id]
        return []

    async def ending(self, remote_id: str) -> Ending | None:
        batch = await self.client.batches.retrieve(remote_id)
        if batch.status == "failed":
            errors = [error.to_dict() for error in (batch.errors and batch.errors.data) or ()]
            if any(error.get("code") == "token_limit_exceeded" for error in errors):
                return Ending(otherwise=None, no_room=True)
            return Ending(otherwise=(400, orjson.dumps({"errors": errors})))
        if batch.status not in ("completed", "expired", "cancelled"):
            return None
        not_run = CANCELLED if batch.status == "cancelled" else EXPIRED
        ending = Ending(otherwise=not_run)

        def result_of(row: Any) -> Result:
            response = row.get("response")
            return (response["status_code"], orjson.dumps(response["body"])) if response else not_run

        for file_id in filter(None, (batch.error_file_id, batch.output_file_id)):
            ending.results |= await read_results(
                self.client, f"/files/{quote(file_id, '')}/content", result_of
            )
        return ending

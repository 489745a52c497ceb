"""What self-hosted servers tell about themselves."""

from contextlib import suppress
from urllib.parse import urlencode

import orjson

from voirdire.calls.replies import Failure
from voirdire.providers.http.transport import DirectTransport

_NOT_TOLD = (Failure, ValueError, LookupError, TypeError)


async def llama_slots(direct: DirectTransport, base_url: str, model: str) -> int:
    """How many calls llama-server works on at once, or 0. As a router, it needs the model's name."""
    url = f"{base_url.removesuffix('/v1')}/props?{urlencode({'model': model})}"
    with suppress(*_NOT_TOLD):
        return max(0, int(orjson.loads((await direct.call("GET", url))[2])["total_slots"]))
    return 0


async def ollama_window(direct: DirectTransport, base_url: str, model: str) -> int | None:
    """The context that Ollama runs the model with. It tells only once the model is loaded."""
    root = base_url.removesuffix("/v1")
    with suppress(*_NOT_TOLD):
        for load in (False, True):
            if load:
                await direct.post(f"{root}/api/generate", {"model": model})
            for entry in orjson.loads((await direct.call("GET", f"{root}/api/ps"))[2])["models"]:
                if entry["name"] in (model, f"{model}:latest"):
                    return int(entry["context_length"])
    return None

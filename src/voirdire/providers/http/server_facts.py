"""What self-hosted servers tell about themselves."""

import re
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
            loaded = orjson.loads((await direct.call("GET", f"{root}/api/ps"))[2])["models"]
            for entry in loaded:
                if entry["name"] in (model, f"{model}:latest"):
                    return int(entry["context_length"])
        # Models with the same weights and options run as one, under the name that was loaded first.
        own = await _weights(direct, root, model)
        for entry in loaded:
            if await _weights(direct, root, entry["name"]) == own:
                return int(entry["context_length"])
    return None


async def _weights(direct: DirectTransport, root: str, model: str) -> str:
    shown = orjson.loads((await direct.post(f"{root}/api/show", {"model": model}))[2])
    return str(re.findall(r"^FROM (.+)", shown["modelfile"], re.MULTILINE)[0])

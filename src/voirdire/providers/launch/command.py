"""The command and the environment that start a judge's server."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from voirdire import telemetry
from voirdire.errors import InputError
from voirdire.files.rows import find_files
from voirdire.providers.builtin.vllm import Launch, VllmJudge
from voirdire.settings.locality import is_loopback

HOST = "127.0.0.1"
_LLAMA_SLOTS = 4
_OFFLINE = ("HF_HUB_OFFLINE", "LLAMA_OFFLINE", "LLAMA_ARG_OFFLINE")
"""llama.cpp has renamed its variable."""
_PLACEHOLDER = re.compile(r"\{(host|port|model|name|folder)\}")
_NOT_ITS_BUSINESS = re.compile(r"(AZURE_)?(OPENAI|ANTHROPIC)_.*|PREFECT_.*|.*_API_KEY")
_PARSERS = {r"deepseek-r1|qwq": "deepseek_r1", r"qwen3(?!.*(instruct|coder|base))": "qwen3"}


@dataclass(frozen=True)
class ServerCommand:
    """What starts one judge's server."""

    engine: str | None
    words: list[str]
    """The command, with its placeholders."""
    identity: dict[str, object]
    """What can change a verdict. It holds no port and no path of this machine's choosing."""
    values: dict[str, str]
    port: int | None
    """None where any free one will do."""
    gpus: list[str]
    settings: dict[str, str]

    def arguments(self, port: int) -> list[str]:
        values = self.values | {"host": HOST, "port": str(port)}
        return [_PLACEHOLDER.sub(lambda found: values[found[1]], word) for word in self.words]

    def environment(self, own_key: str | None, other_keys: frozenset[str]) -> dict[str, str]:
        kept = {
            name: value
            for name, value in os.environ.items()
            if name == own_key or not (name in other_keys or _NOT_ITS_BUSINESS.fullmatch(name))
        }
        quiet = {name: value for name, value in telemetry.OFF.items() if not name.startswith("PREFECT_")}
        return {"VLLM_HOST_IP": HOST} | kept | quiet | self.settings


def server_command(name: str, judge: VllmJudge, folder: Path, local_only: bool) -> ServerCommand:
    launch = judge.launch or Launch()
    try:
        source, engine = _source(judge, folder), judge.engine
        if launch.command:
            words = _own_command(launch, bool(judge.base_url), folder)
        else:
            engine = engine or ("llamacpp" if source.lower().endswith(".gguf") else "vllm")
            words = _known_command(engine, judge, launch, source)
        port, gpus = _fixed_port(judge), _gpus(launch)
    except ValueError as error:
        raise InputError(f"judges.{name}: {error}.") from None
    settings = dict.fromkeys(_OFFLINE, "1") if local_only else {}
    if "gpu" in launch.model_fields_set:
        settings["CUDA_VISIBLE_DEVICES"] = ",".join(gpus)
    values = {"model": source, "name": judge.model, "folder": str(folder)}
    parser = launch.reasoning_parser or (_usual_parser(judge) if words[0] == "vllm" else None)
    identity: dict[str, object] = {
        "engine": engine,
        "command": launch.command,
        "args": launch.args,
        "reasoning_parser": parser,
    }
    return ServerCommand(engine, [*words, *launch.args], identity, values, port, gpus, settings)


def _source(judge: VllmJudge, folder: Path) -> str:
    """What the server loads. Where weights are verified, it must not fetch others by name."""
    path, verified = (
        folder / Path(judge.model).expanduser(),
        find_files(judge.weights.path) if judge.weights else [],
    )
    if path.exists():
        real, covered = path.resolve(), [found for file in verified for found in (file, file.resolve())]
        if covered and not any(real.is_relative_to(c) or c.is_relative_to(real) for c in covered):
            raise ValueError(f"the server would load {path}, which is not among the judge's weights")
        return str(path)
    if verified:
        first = verified[0]
        if first.is_dir():
            return str(min(first.glob("*.gguf"), default=first) if judge.engine == "llamacpp" else first)
        return str(first if first.suffix.lower() == ".gguf" else first.parent)
    if judge.model.lower().endswith(".gguf") or judge.model.startswith(("/", ".", "~", "-")):
        raise ValueError(f"there is no model at {folder / judge.model}")
    return judge.model


def _own_command(launch: Launch, has_address: bool, folder: Path) -> list[str]:
    program, *rest = launch.command
    if "{port}" in program:
        raise ValueError('write launch.command as a list, such as [my-server, --port, "{port}"]')
    if not has_address and not any("{port}" in word for word in (*rest, *launch.args)):
        raise ValueError('launch.command needs "{port}", or else the judge needs a base_url')
    if launch.reasoning_parser:
        raise ValueError("with launch.command, give the reasoning parser's flag in the command")
    is_path = "/" in program and not _PLACEHOLDER.match(program)
    return [str(folder / Path(program).expanduser()) if is_path else program, *rest]


def _known_command(engine: str, judge: VllmJudge, launch: Launch, source: str) -> list[str]:
    if engine == "ollama":
        raise ValueError("launching Ollama needs launch.command: [ollama, serve] and a base_url")
    if any(word.partition("=")[0] in ("--host", "--port") for word in launch.args):
        raise ValueError("launch.args cannot set --host or --port. For a fixed port, give a base_url")
    address, window = ["--host", "{host}", "--port", "{port}"], judge.context_window
    if engine == "llamacpp":
        words = ["llama-server", "--model" if Path(source).is_absolute() else "--hf-repo", "{model}"]
        words += [*address, "--alias", "{name}", "--jinja", "--cache-prompt", "--no-slots"]
        if window:  # llama.cpp divides the context among its slots
            slots = judge.concurrency or _LLAMA_SLOTS
            words += ["--parallel", str(slots), "--ctx-size", str(slots * window)]
        return words + (["--reasoning-format", launch.reasoning_parser] if launch.reasoning_parser else [])
    words = ["vllm", "serve", "{model}", *address, "--served-model-name", "{name}"]
    words += ["--enable-prefix-caching", "--enable-prompt-tokens-details"]
    words += ["--max-model-len", str(window)] if window else []
    parser = launch.reasoning_parser or _usual_parser(judge)
    return words + (["--reasoning-parser", parser] if parser != "none" else [])


def _usual_parser(judge: VllmJudge) -> str:
    model = Path(judge.model).name.lower()
    known = (parser for pattern, parser in _PARSERS.items() if re.search(pattern, model))
    return "none" if judge.one_token else next(known, "none")


def _fixed_port(judge: VllmJudge) -> int | None:
    if not judge.base_url:
        return None
    url = urlsplit(judge.base_url[0])
    if len(judge.base_url) > 1 or not is_loopback(url.hostname or "") or not url.port:
        raise ValueError(f"with launch, base_url must be one address such as http://{HOST}:8000/v1")
    return url.port


def _gpus(launch: Launch) -> list[str]:
    """Numbers count among the GPUs that this process was given."""
    given = [gpu.strip() for gpu in os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",") if gpu.strip()]
    wanted = [gpu.strip() for gpu in launch.gpu.split(",")]
    for gpu in wanted:
        if not re.fullmatch(r"[\w-]{1,64}", gpu, re.ASCII):
            raise ValueError('launch.gpu must look like 0 or "0,1"')
        if given and gpu.isdigit() and int(gpu) >= len(given):
            raise ValueError(f"launch.gpu is {gpu}, but CUDA_VISIBLE_DEVICES holds only {len(given)}")
    return [given[int(gpu)] if given and gpu.isdigit() else gpu for gpu in wanted]

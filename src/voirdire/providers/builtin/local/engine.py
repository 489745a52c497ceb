"""The engine of `local`: a Hugging Face model in this process."""

import asyncio
import importlib.util
import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from voirdire.calls.replies import Failure, Reply, Trouble, Usage
from voirdire.errors import InputError
from voirdire.judging.engine import Request
from voirdire.judging.prompt import Prompter
from voirdire.judging.protocol import Question
from voirdire.providers.builtin.local import LocalJudge
from voirdire.providers.builtin.local.inputs import InputWriter, context_for, further_texts, is_classifier
from voirdire.providers.builtin.local.thresholds import SHIPPED

if TYPE_CHECKING:
    from voirdire.providers.builtin.local.scorer import Scorer

T = TypeVar("T")
Result = tuple[Reply, Usage]

_GATHERED = 64
# Models take turns: side by side they would only fight over the same cores or GPU.
_MODEL_THREAD = ThreadPoolExecutor(1, "voirdire-model")


def _on_model_thread(work: Callable[..., T], *arguments: Any) -> "asyncio.Future[T]":
    return asyncio.get_running_loop().run_in_executor(_MODEL_THREAD, work, *arguments)


def _snapshot(model: str, wanted: str | None, local_only: bool) -> Path:
    """The folder of a hub model, named after its commit. One that is already here is not looked up again."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        config = try_to_load_from_cache(model, "config.json", revision=wanted)
        if not isinstance(config, str):
            config = hf_hub_download(model, "config.json", revision=wanted, local_files_only=local_only)
    except Exception as error:
        cure = f"With local_only, download it first: hf download {model}" if local_only else "Check its name"
        problem = f"is neither a folder nor could it be fetched ({type(error).__name__})"
        raise InputError(f"The model {model!r} {problem}. {cure}.") from None
    return Path(config).parent


class LocalEngine:
    paced, at_once, separate_slots = False, 2 * _GATHERED, 0
    max_tokens: int | None = None

    def __init__(self, judge: LocalJudge, prompter: Prompter, own_prompt: bool, local_only: bool) -> None:
        if not all(map(importlib.util.find_spec, ("torch", "transformers"))):
            raise InputError(
                "The provider `local` needs its extra. In voirdire's checkout: pip install '.[local]'"
            )
        if unknown := judge.params.keys() - {"device", "dtype", "revision", "temperature", "seed"}:
            raise InputError(f"`local` takes the params device, dtype and revision, not {min(unknown)}.")
        self.judge, self.prompter = judge, prompter
        self._own_prompt, self._local_only = own_prompt, local_only
        is_folder = Path(judge.model).is_dir()
        wanted = judge.params.get("revision")
        self._folder = Path(judge.model) if is_folder else _snapshot(judge.model, wanted, local_only)
        self._revision = None if is_folder else self._folder.name
        self.identity: dict[str, Any] = {
            "provider": "local",
            "model": Path(judge.model).name if is_folder else judge.model,
            "weights": self._revision,
            "params": {
                "dtype": judge.params.get("dtype"),
                "window": judge.context_window,
                "threshold": [judge.threshold, SHIPPED.get(judge.model)],
            },
        }
        self._model: Scorer | None = None
        self._waiting: asyncio.Queue[tuple[Request, asyncio.Future[Result]]] = asyncio.Queue()
        self._worker: asyncio.Task[None] | None = None

    def request(self, question: Question) -> Request:
        rule = question.rule
        # A grounding question needs no more than this, so answers that share a sentence share it.
        if rule.grounding and not self._own_prompt:
            template = self.prompter.templates.sources["grounding.j2"]
            parts = template, question.sample["context"], "", question.claim
            return Request(question, parts, json.dumps(["grounding", rule.scale.levels[0].passes]))
        shape = "|".join(rule.options)
        if self._entails and rule.ask and (rule.fact or further_texts(question)):
            shape += "|whole"  # the journal may hold replies that were given without these texts
        return Request(question, self.prompter.parts(question), shape)

    @cached_property
    def _entails(self) -> bool | None:
        """None for a broken folder. `open` says what is wrong with it."""
        try:
            return is_classifier(json.loads((self._folder / "config.json").read_bytes()).get("architectures"))
        except (OSError, ValueError):
            return None

    def prompt(self, request: Request) -> str:
        """Before a long context is cut into windows."""
        if (entails := self._entails) is None:
            return ""
        context = context_for(request)
        inputs = [] if context is None else InputWriter(self.prompter, entails).write(request, context)
        return "\n\n".join(map(str, inputs))

    async def open(self) -> None:
        try:
            self._model = await _on_model_thread(self._load)
        except (OSError, ValueError, RuntimeError, ImportError) as error:
            problem = f"the model could not be loaded ({str(error).strip()[:300]})"
            raise Failure(Trouble.FATAL, "model", problem) from None
        self._worker = asyncio.create_task(self._work(self._model))

    def _load(self) -> "Scorer":
        from voirdire.providers.builtin.local.models import load_model
        from voirdire.providers.builtin.local.scorer import Scorer

        model = load_model(self.judge.model, self._revision, self.judge.params, self._local_only)
        return Scorer(model, self.judge, self.prompter)

    async def send(self, request: Request) -> Result:
        result: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.put_nowait((request, result))
        return await result

    async def _work(self, model: "Scorer") -> None:
        while True:
            batch = [await self._waiting.get()]
            while len(batch) < _GATHERED and not self._waiting.empty():
                batch.append(self._waiting.get_nowait())
            try:
                results = await _on_model_thread(model.decide, [request for request, _ in batch])
            except Exception as error:
                detail = f"the model failed ({type(error).__name__}). Does it fit into memory?"
                results = [Failure(Trouble.FATAL, "model", detail, said=str(error)) for _ in batch]
            for (_, future), result in zip(batch, results, strict=True):
                if future.done():
                    continue
                if isinstance(result, Failure):
                    future.set_exception(result)
                else:
                    future.set_result(result)

    async def close(self) -> None:
        if self._worker:
            self._worker.cancel()
        if self._model:
            self._model.model.abandoned = True
        self._model = self._worker = None

"""Three kinds of model, each reduced to: how likely is each option, given this text?"""

import copy
from collections.abc import Iterator, Sequence
from typing import Any

import torch
import transformers

from voirdire.providers.builtin.local.inputs import ModelInput, is_classifier
from voirdire.providers.builtin.local.prefix_tree import Branch, prefix_tree

_UNBOUNDED = 10**6
# T5's positions are relative, and Flan-T5 was tuned on longer inputs than its tokenizer claims.
_T5_WINDOW = 1024
_SHORTEST_PASS = 1 / 16
"""A pass through the model, however short, costs about as much as this part of a full batch."""


class Model:
    entails = False

    def __init__(self, tokenizer: Any, network: Any) -> None:
        self.tokenizer, self.network = tokenizer, network.eval()
        self.device = network.device
        self.abandoned = False
        positions = getattr(network.config, "max_position_embeddings", None) or _UNBOUNDED
        self.window: int = min(tokenizer.model_max_length, positions)
        if "t5" in network.config.model_type:
            self.window = _T5_WINDOW
        self._tokens_at_once = 1024 if self.device.type == "cpu" else 16_384

    def encode(self, one: ModelInput) -> list[int]:
        ids: list[int] = self.tokenizer(one.text, one.hypothesis, verbose=False)["input_ids"]
        return ids

    def log_odds(self, inputs: Sequence[ModelInput], ids: Sequence[list[int]]) -> list[list[float]]:
        """For each input, a log-probability for each word; for NLI, for entailed and for not."""
        results: dict[int, list[float]] = {}
        with torch.inference_mode():
            for places, logits in self._logits(inputs, ids):
                for place, row in zip(places, logits.float().cpu(), strict=True):
                    choices = self._choices(inputs[place], len(row))
                    scores = torch.stack([row[choice].logsumexp(0) for choice in choices])
                    results[place] = scores.log_softmax(0).tolist()
        return [results[place] for place in range(len(inputs))]

    def _logits(
        self, inputs: Sequence[ModelInput], ids: Sequence[list[int]]
    ) -> Iterator[tuple[list[int], Any]]:
        for places in self._batches(dict(enumerate(ids))):
            yield places, self._forward([inputs[n] for n in places], [ids[n] for n in places])

    def _forward(self, inputs: list[ModelInput], ids: list[list[int]]) -> Any:
        raise NotImplementedError

    def _batches(self, ids: dict[int, list[int]]) -> Iterator[list[int]]:
        """Inputs of like length together, so that little is padding."""
        batch: list[int] = []
        for place in sorted(ids, key=lambda n: len(ids[n])):
            if self.abandoned:
                raise RuntimeError("the run has ended")
            if batch and (len(batch) + 1) * len(ids[place]) > self._tokens_at_once:
                yield batch
                batch = []
            batch.append(place)
        if batch:
            yield batch

    def _padded(self, ids: Sequence[list[int]]) -> tuple[Any, Any]:
        width = max(map(len, ids))
        padded = [row + [self.tokenizer.pad_token_id or 0] * (width - len(row)) for row in ids]
        mask = [[1] * len(row) + [0] * (width - len(row)) for row in ids]
        return torch.tensor(padded, device=self.device), torch.tensor(mask, device=self.device)

    def _choices(self, one: ModelInput, width: int) -> list[list[int]]:
        """For each word, the tokens that spell it whole."""
        choices = []
        for word in one.words:
            forms = {space + form for form in (word, word.capitalize()) for space in ("", " ")}
            spelled = [self.tokenizer(form, add_special_tokens=False)["input_ids"] for form in forms]
            whole = {ids[0] for ids in spelled if len(ids) == 1}
            choices.append(sorted(whole or {ids[-1] for ids in spelled}))
        return choices


class Seq2Seq(Model):
    def _forward(self, inputs: list[ModelInput], ids: list[list[int]]) -> Any:
        tokens, mask = self._padded(ids)
        start = torch.full_like(tokens[:, :1], self.network.config.decoder_start_token_id)
        return self.network(tokens, mask, decoder_input_ids=start, use_cache=False).logits[:, 0]


class Entailment(Model):
    entails = True

    def __init__(self, tokenizer: Any, network: Any) -> None:
        super().__init__(tokenizer, network)
        labels = network.config.id2label
        found = [n for n, label in labels.items() if label.lower().startswith("entail")]
        if not found:
            raise ValueError(f"it is a classifier of {list(labels.values())}, not an NLI model")
        self._entailed = found[0]

    def _forward(self, inputs: list[ModelInput], ids: list[list[int]]) -> Any:
        pairs = [r.text for r in inputs], [r.hypothesis for r in inputs]
        encoded = self.tokenizer(*pairs, padding=True, return_tensors="pt", verbose=False)
        return self.network(**encoded.to(self.device)).logits

    def _choices(self, one: ModelInput, width: int) -> list[list[int]]:
        return [[self._entailed], [n for n in range(width) if n != self._entailed]]


class Causal(Model):
    def encode(self, one: ModelInput) -> list[int]:
        if not self.tokenizer.chat_template:
            return super().encode(ModelInput(one.text + "\nReply:"))
        turn = [{"role": "user", "content": one.text}]
        text = self.tokenizer.apply_chat_template(
            turn, tokenize=False, add_generation_prompt=True, enable_thinking=False
        )
        ids: list[int] = self.tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"]
        return ids

    def _logits(
        self, inputs: Sequence[ModelInput], ids: Sequence[list[int]]
    ) -> Iterator[tuple[list[int], Any]]:
        """The instructions, a context and an answer are each computed once for all that begin with them."""
        return self._descend(prefix_tree(ids, self._tokens_at_once * _SHORTEST_PASS), ids, None)

    def _descend(
        self, branch: Branch, ids: Sequence[list[int]], cache: Any
    ) -> Iterator[tuple[list[int], Any]]:
        common = len(branch.start)
        rests = {n: ids[n][common:] for n in branch.places}
        for places in self._batches(rests):
            yield places, self._continue(cache, common, [rests[n] for n in places])
        for longer in branch.branches:
            tokens = torch.tensor([longer.start[common:]], device=self.device)
            output = self.network(tokens, cache=copy.deepcopy(cache), use_cache=True, logits_to_keep=1)
            yield from self._descend(longer, ids, output.cache)

    def _continue(self, cache: Any, common: int, rests: list[list[int]]) -> Any:
        tokens, mask = self._padded(rests)
        if cache is not None:
            cache = copy.deepcopy(cache)
            cache.batch_repeat_interleave(len(rests))
        mask = torch.nn.functional.pad(mask, (common, 0), value=1)
        last = torch.tensor([len(rest) - 1 for rest in rests], device=self.device)
        output = self.network(tokens, attention_mask=mask, cache=cache, logits_to_keep=last)
        return output.logits.diagonal().T


def _precision(device: torch.device, kind: type[Model]) -> str:
    if device.type == "cpu":  # bfloat16 is twice as fast where the processor has it, and far slower elsewhere
        return "bfloat16" if torch.cpu.get_capabilities().get("avx512_bf16") else "float32"
    return "auto" if kind is Causal else "float32"


def load_model(name: str, revision: str | None, params: dict[str, Any], local_only: bool) -> Model:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    where = {"revision": revision, "local_files_only": local_only}
    config = transformers.AutoConfig.from_pretrained(name, **where)
    kind: type[Model] = Causal
    loader: Any = transformers.AutoModelForCausalLM
    if is_classifier(config.architectures):
        kind, loader = Entailment, transformers.AutoModelForSequenceClassification
    elif config.is_encoder_decoder:
        kind, loader = Seq2Seq, transformers.AutoModelForSeq2SeqLM
    gpu = torch.accelerator.current_accelerator(check_available=True)
    device = torch.device(params.get("device") or gpu or "cpu")
    dtype = params.get("dtype") or _precision(device, kind)
    network = loader.from_pretrained(name, dtype=dtype, **where).to(device)
    return kind(transformers.AutoTokenizer.from_pretrained(name, **where), network)

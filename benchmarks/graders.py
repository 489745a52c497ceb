"""Has a peer judge the items in a JSON file, and prints its verdicts as JSON.

Usage: python graders.py PEER FILE URL, with the Python of an environment that holds the peer.
Each peer keeps its own prompt and reply format. Its replies are limited, or Phoenix does not finish.
"""

import asyncio
import json
import os
import sys
from pathlib import Path

PEER, FILE, URL = sys.argv[1], Path(sys.argv[2]), sys.argv[3]
AT_ONCE, MOST_TOKENS, PATIENCE = 4, 256, 3600
ITEMS = json.loads(FILE.read_text())
os.environ.update(DO_NOT_TRACK="1", LOCAL_API_KEY="none", LOCAL_BASE_URL=URL)
os.chdir(FILE.parent)


def inspect() -> list:
    from inspect_ai import Task, eval
    from inspect_ai.dataset import Sample
    from inspect_ai.model import GenerateConfig, ModelOutput, get_model
    from inspect_ai.scorer import model_graded_qa
    from inspect_ai.solver import solver

    @solver
    def recorded():
        async def solve(state, generate):
            state.output = ModelOutput.from_content("recorded", state.metadata["text"])
            return state

        return solve

    limits = GenerateConfig(max_connections=AT_ONCE, max_tokens=MOST_TOKENS, temperature=0, timeout=PATIENCE)
    judge = get_model("openai-api/local/judge", config=limits)
    rows = [
        Sample(id=n, input=item["given"], target=item["ask"], metadata={"text": item["answer"]})
        for n, item in enumerate(ITEMS, 1)
    ]
    task = Task(dataset=rows, solver=recorded(), scorer=model_graded_qa(model=judge))
    log = eval(task, model="none", display="none", max_samples=AT_ONCE, fail_on_error=False)[0]
    scores = {sample.id: next(iter((sample.scores or {}).values()), None) for sample in log.samples}
    return [score and {"C": True, "I": False}.get(score.value) for _, score in sorted(scores.items())]


def phoenix() -> list:
    from phoenix.evals import LLM, ClassificationEvaluator

    judge = LLM(provider="openai", model="judge", base_url=URL, api_key="none", timeout=PATIENCE)
    prompt = "{given}\nAnswer: {answer}\n{ask}"
    limits = {"max_tokens": MOST_TOKENS, "temperature": 0}
    grader = ClassificationEvaluator(
        name="grade", llm=judge, prompt_template=prompt, choices=["yes", "no"], **limits
    )

    async def verdict(item, slots):
        async with slots:
            try:
                return (await grader.async_evaluate(item))[0].label == "yes"
            except Exception as error:
                print(repr(error)[:300], file=sys.stderr)
                return None

    async def verdicts():
        slots = asyncio.Semaphore(AT_ONCE)
        return await asyncio.gather(*(verdict(item, slots) for item in ITEMS))

    return asyncio.run(verdicts())


print(json.dumps(globals()[PEER]()))

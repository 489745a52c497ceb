"""The files of other tools, each known by the shape of its first record."""

from voirdire.row import Row
from voirdire.samples.formats import (
    batches,
    deepeval,
    inspect_ai,
    lm_eval,
    mt_bench,
    promptfoo,
    ragas,
    spans,
    tau_bench,
    training,
)
from voirdire.samples.formats.format import Format

_FORMATS = (
    batches.OPENAI,
    batches.ANTHROPIC,
    inspect_ai.LOG,
    promptfoo.RESULTS,
    deepeval.TEST_RUN,
    deepeval.DATA_SET,
    ragas.DATA_SET,
    lm_eval.SAMPLES,
    mt_bench.ANSWERS,
    mt_bench.ARENA_HARD_2,
    tau_bench.RESULTS,
    tau_bench.SIMULATIONS,
    spans.SPANS,
    training.PREFERENCES,
    training.SHAREGPT,
    training.ALPACA,
)


def format_of(record: Row) -> Format | None:
    return next((known for known in _FORMATS if known.fits(record)), None)

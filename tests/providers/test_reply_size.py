"""No reply fills the memory."""

import asyncio
import tracemalloc
import zlib

import pytest

from tests.mock import PROVIDERS, tried
from voirdire.calls.replies import REPLY_BYTES
from voirdire.providers.batch.api import _lines

_MB = 1 << 20


@pytest.fixture(scope="module")
def huge():
    """300 MB of spaces, compressed."""
    packer = zlib.compressobj(1, wbits=31)
    return b"".join(packer.compress(b" " * _MB) for _ in range(300)) + packer.flush()


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize(("status", "cause"), [(200, "too_large"), (400, "rejected")])
def test_a_huge_reply_is_unrated_and_not_read_to_its_end(tmp_path, mock, huge, provider, status, cause):
    tried(tmp_path, mock.judge(provider))  # for the imports
    mock.reply = lambda call: (status, huge, {"Content-Encoding": "gzip"})
    tracemalloc.start()
    try:
        found = tried(tmp_path, mock.judge(provider), 2)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert [row["cause"] for row in found] == [None, cause]
    assert len(mock.calls) == 2 and peak < 4 * REPLY_BYTES


def test_a_huge_line_of_a_batchs_results_keeps_its_two_ends():
    async def chunks():
        for chunk in (b"one\nstart", *[b" " * _MB] * 100, b"end\nthr", b"ee"):
            yield chunk

    async def lines():
        return [line async for line in _lines(chunks())]

    one, long, three = asyncio.run(lines())
    assert (one, long[:5], long[-3:], three) == (b"one", b"start", b"end", b"three")
    assert REPLY_BYTES < len(long) < REPLY_BYTES + _MB

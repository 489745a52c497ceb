"""The provider for every engine: look in the journal, call for the rest, retry what failed."""

import asyncio
import hashlib
import random
import secrets
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from voirdire.calls.dispatcher import CallReport, Dispatcher, History, Ticket
from voirdire.calls.journal import Entry
from voirdire.calls.money import Prices
from voirdire.calls.replies import Failure, Reply, Trouble
from voirdire.calls.served_model import OTHER_MODEL
from voirdire.digest import digest
from voirdire.judging.engine import Engine, Request
from voirdire.judging.own_format.shared_call import ANSWERED, SharedCall
from voirdire.judging.prompt import Prompter
from voirdire.judging.protocol import AskOptions, Outcome, Question, Rated, Tick, Unrated
from voirdire.judging.queue import CallQueue, Job
from voirdire.judging.reading import read_reply
from voirdire.rubric.rule import Rule

NOT_ASKED = Unrated("not_asked", "this judge was not called")
_FIRST_BACKOFF, _LONGEST_BACKOFF = 0.5, 20.0
_MOST_TOKENS = 32_768
_NO_USE_RETRYING = (Trouble.REJECTED, Trouble.SAMPLE, Trouble.FATAL)


def models_in(history: History) -> list[str]:
    named = (e.model for entries in history.values() for e in entries if isinstance(e, Reply))
    return [model for model in dict.fromkeys(named) if model and isinstance(model, str)]


def _has_thought(reply: Reply) -> bool:
    return bool(reply.thinking) or "<think" in (reply.content or "")


def _from_stranger(model: str) -> Unrated:
    return Unrated(OTHER_MODEL, "the reply came from another model than this judge's others", model)


def _outcome(job: Job, question: Question, strangers: Collection[str]) -> Outcome:
    outcome, model = (job.shared and job.shared.said_on(question)) or (job.outcome, job.model)
    return _from_stranger(model) if model and model in strangers else outcome or NOT_ASKED


@dataclass
class Caller:
    """A judge that is asked through an engine, within the dispatcher's limits."""

    name: str
    engine: Engine
    prompter: Prompter
    prices: Prices
    dispatcher: Dispatcher
    retries: int
    budgeted: bool
    barred: Failure | None = None
    """Why the engine must not even be opened."""
    _opening: asyncio.Future[None] | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        self._first_limit = self.engine.max_tokens

    def splits(self, rule: Rule) -> bool:
        own = self.prompter.own_format
        return not own or own.splits(rule)

    async def close(self) -> None:
        if self._opening:
            self._opening.cancel()
            self._opening = None
            await self.engine.close()

    def jobs(self, questions: Sequence[Question], salt: str = "") -> list[Job]:
        """A job for each question. Identical requests share one."""
        judge = hashlib.sha256(digest(self.engine.identity, salt).encode())
        by_key: dict[bytes, Job] = {}
        jobs, shared, prefix = [], None, judge
        for question in questions:
            request = self.engine.request(question)
            if not isinstance(request, Request):
                jobs.append(Job(Request(question, (), ""), 1, request))
                continue
            if request.parts[:-1] != shared:
                shared, prefix = request.parts[:-1], judge.copy()
                for part in shared:
                    prefix.update(f"{len(part)}:{part}".encode())
            whole = prefix.copy()
            whole.update(f"{len(request.shape)}:{request.shape}{request.parts[-1]}".encode())
            request.key = whole.digest()[:16]
            if (twin := by_key.get(request.key)) and self._read_apart(
                twin.request.question.rule, question.rule
            ):
                whole.update(f"quote {question.rule.quote_owed}".encode())
                request.key = whole.digest()[:16]
            job = by_key.get(request.key) or by_key.setdefault(request.key, Job(request))
            job.questions += 1
            if own := self.prompter.own_format:
                job.shared = job.shared or SharedCall(own)
                job.shared.questions.append(question)
            jobs.append(job)
        return jobs

    def _read_apart(self, one: Rule, other: Rule) -> bool:
        """Whether one reply can rate one rule and leave the other unrated, though their prompts are alike."""
        return one.quote_owed != other.quote_owed and not (
            self.prompter.one_token or self.prompter.own_format
        )

    async def answer(self, questions: Sequence[Question], options: AskOptions, tick: Tick) -> list[Outcome]:
        jobs = self.jobs(questions, options.salt)
        wanted = {job.request.key: job for job in jobs if job.outcome is None}
        tick(sum(job.outcome is not None for job in jobs))
        owner = secrets.token_hex(8)
        while wanted:
            history, taken = self.dispatcher.claim(owner, list(wanted))
            try:
                own = [job for key, job in wanted.items() if key not in taken]
                strangers = self.dispatcher.strangers(self.name, models_in(history), False)
                missing = [j for j in own if not self.recall(j, history.get(j.request.key, ()), strangers)]
                tick(sum(job.questions for job in own if options.offline or isinstance(job.outcome, Rated)))
                if missing and not options.offline:
                    await self._call(missing, owner, options, tick)
            finally:
                self.dispatcher.release(owner)
            wanted = {key: job for key, job in wanted.items() if key in taken}
            await asyncio.sleep(0.1 if wanted else 0)
        # What is asked past the cache goes into no score, and so binds the judge to no model.
        strangers = self.dispatcher.strangers(self.name, [], not options.salt)
        return [_outcome(job, question, strangers) for job, question in zip(jobs, questions, strict=True)]

    def recall(self, job: Job, entries: Sequence[Entry], strangers: Collection[str]) -> bool:
        """Reads the stored replies anew. Whether one of them rates the job."""
        for entry in entries:
            if isinstance(entry, Failure):
                job.outcome = Unrated(entry.cause, entry.detail, entry.said, missed=job.missed)
            elif strangers and entry.model and entry.model in strangers:
                job.outcome = _from_stranger(entry.model)
            elif isinstance(self._read(job, entry), Rated):
                return True
            job.failed_before = True
        if job.shared and job.shared.replies:  # or a slip in `verdicts` would pay for every reply again
            job.outcome = ANSWERED
        return job.outcome is ANSWERED

    def _read(self, job: Job, reply: Reply) -> Rated | Unrated:
        if job.shared:
            outcome = job.shared.take(reply)
        else:
            outcome = read_reply(reply, job.request.question, self.prompter.one_token)
        job.missed = outcome.missed = job.missed or outcome.missed
        job.outcome, job.model = outcome, reply.model
        job.request.chooses_quote |= job.missed is not None
        return outcome

    async def _call(self, jobs: list[Job], owner: str, options: AskOptions, tick: Tick) -> None:
        queue = CallQueue(jobs, share_prefixes=self.engine.paced)
        patience, probing, stop = 5.0, False, None
        try:
            async with asyncio.TaskGroup() as calls:
                try:
                    await self._open()
                    while job := await queue.next(patience, probing):
                        ticket = await self._admit(job.request, owner, options.order)
                        patience, probing = ticket.patience, ticket.probe
                        calls.create_task(self._keep_slot(job, ticket, queue, tick))
                except Failure as failure:
                    stop = failure
                    self.dispatcher.stop(self.name, failure)
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        for job in jobs if stop else ():
            if stop and not job.tries and not isinstance(job.outcome, Rated):
                job.outcome = Unrated(stop.cause, stop.detail, missed=job.missed)

    async def _open(self) -> None:
        if self.barred:
            raise self.barred
        self._opening = self._opening or asyncio.ensure_future(self.engine.open())
        await asyncio.shield(self._opening)

    async def _admit(self, request: Request, owner: str, order: float) -> Ticket:
        worst = 0.0
        if self.budgeted:
            self._limit_tokens(request)
            worst = self.prices.at_most((*request.parts, request.feedback), request.max_tokens)
        return await self.dispatcher.admit(self.name, owner, order, worst)

    def _limit_tokens(self, request: Request) -> None:
        request.max_tokens = request.max_tokens or self.engine.max_tokens

    async def _keep_slot(self, job: Job, ticket: Ticket, queue: CallQueue, tick: Tick) -> None:
        """Tries the job, and then those that belong in the same slot of the server."""
        while heir := await self._try(job, ticket, queue, tick):
            job = heir
            try:  # before every shard, and before the chains that were set aside earlier
                ticket = await self._admit(job.request, ticket.owner, -1 - ticket.started)
            except Failure:
                return queue.again(job, 0)  # `_call` takes it, and meets the same failure
        return None

    async def _try(self, job: Job, ticket: Ticket, queue: CallQueue, tick: Tick) -> Job | None:
        """The job to send next, if it should find this one's prompt in its slot."""
        request = job.request
        sample_id = request.question.sample.sample_id
        self._limit_tokens(request)
        lowered = False
        try:
            reply, usage = await self.engine.send(request)
        except Failure as failure:
            lowered = self._blame_limit(job, failure)
            job.outcome = Unrated(failure.cause, failure.detail, failure.said, missed=job.missed)
            report = CallReport(request.key, failure, sample_id, trouble=failure.trouble)
            report.detail, report.retry_after = failure.detail, failure.retry_after
            if failure.trouble is Trouble.FATAL:
                self.dispatcher.stop(self.name, failure)
        else:
            report = CallReport(request.key, reply, sample_id, usage, self.prices.cost(usage))
            report.separate_slots = self.engine.separate_slots
            outcome = self._read(job, reply)
            if isinstance(outcome, Unrated):
                report.trouble, report.detail = self._amend(request, outcome, usage.output), outcome.detail
                request.thought_too_long |= outcome.cause == "truncated" and _has_thought(reply)
            elif self.engine.max_tokens and usage.output > self.engine.max_tokens:
                self.engine.max_tokens = request.max_tokens  # this judge needs the room
        report.known_bad, job.failed_before = job.failed_before, True
        forgiven = self.dispatcher.settle(ticket, report)
        job.sent += 1
        hopeless = report.trouble in _NO_USE_RETRYING and not lowered
        job.tries += hopeless or not (forgiven or lowered)
        done = isinstance(job.outcome, Rated) or hopeless or job.tries > self.retries
        if done:
            queue.finished()
            tick(job.questions)
        if report.separate_slots:
            return queue.heir(job) if done else job
        queue.tried(job)
        if not done:
            backoff = min(_LONGEST_BACKOFF, _FIRST_BACKOFF * 2 ** (job.tries - 1))
            backoff = 0 if report.usage or lowered else backoff
            delay = report.retry_after + backoff * random.uniform(0.5, 1.5)
            queue.again(job, delay, last=report.trouble is Trouble.TIMEOUT)
        return None

    def _blame_limit(self, job: Job, failure: Failure) -> bool:
        """Some servers refuse a prompt and a token limit that do not fit together.

        True if the limit was raised for other requests, and this one now has the first limit again.
        """
        if failure.cause not in ("too_long", "rejected"):
            return False
        if job.tries and isinstance(job.outcome, Unrated) and job.outcome.cause == "truncated":
            failure.trouble, failure.cause = Trouble.SAMPLE, "truncated"
            failure.detail = "the reply was cut off, and the server allows no higher token limit"
        elif self._first_limit and (job.request.max_tokens or 0) > self._first_limit and not job.was_lowered:
            failure.trouble, job.was_lowered = Trouble.SAMPLE, True
            job.request.max_tokens = self._first_limit
            return True
        return False

    def _amend(self, request: Request, outcome: Unrated, tokens_used: int) -> Trouble | None:
        """Changes the request so that the next try can do better."""
        if outcome.cause in ("refusal", "too_long"):
            return Trouble.SAMPLE
        if outcome.cause == "truncated":
            limit = request.max_tokens or max(tokens_used, 1024)
            request.max_tokens = max(limit, min(4 * limit, _MOST_TOKENS))
        elif not request.as_written:
            request.feedback += self.prompter.correction(request.question.rule, outcome.cause, outcome.quote)
        return None if outcome.cause == "quote" else Trouble.UNUSABLE

"""`runner: {dask: ADDRESS}`: which of a pool's providers work on Dask workers."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec

from voirdire.errors import InputError, VoirdireError
from voirdire.providers.pool import JudgePool
from voirdire.settings.locality import is_inside


@contextmanager
def on_cluster(pool: JudgePool) -> Iterator[None]:
    """Inside it, models are called and answers' code is run on the workers of the project's `runner`.

    Prompts, limits, the budget and the journal stay in this process. The cluster is not contacted until
    there is work for it. After an error the pool stays cut off, so that no work starts here instead.
    """
    project = pool.project
    if not (runner := project.runner):
        yield
        return
    if project.local_only and not is_inside(runner.host, project.allow_hosts):
        raise InputError(
            f"local_only is set, but the Dask scheduler is at {runner.host}, which is neither a "
            "loopback nor a private address, nor in allow_hosts. Nothing was sent."
        )
    if not find_spec("distributed"):
        raise InputError("`runner` needs the extra `dask`. In voirdire's checkout: pip install '.[dask]'")
    from voirdire.remote.connection import Connection
    from voirdire.remote.proxies import redirect

    setups = {name: setup for name, setup in pool.setups.items() if setup.judge.travels}
    allowed = project.allow_hosts if project.local_only else None
    connection = Connection(runner.dask, setups, allowed, pool.dispatcher.halt)
    undo = pool.submit(redirect(pool, setups, connection)).result()
    try:
        yield
    finally:
        with suppress(VoirdireError):  # the pool was closed first
            pool.submit(connection.close()).result()
    pool.submit(undo()).result()

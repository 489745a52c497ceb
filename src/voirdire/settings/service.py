"""The settings for running as a service."""

from datetime import datetime
from typing import Annotated
from urllib.parse import urlsplit
from zoneinfo import available_timezones

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator

from voirdire.files.models import Strict, Text


def _cron(text: str) -> str:
    how = "must be five cron fields, such as '0 3 * * *'"
    if len(text.split()) != 5:
        raise ValueError(how)
    try:
        CronSim(text, datetime.now())
    except CronSimError as error:
        raise ValueError(f"{how} ({str(error).lower()})") from None
    return text


def _zone(text: str) -> str:
    if text not in available_timezones():
        raise ValueError(f"{text!r} is no time zone. Write it like Europe/Berlin or UTC")
    return text


def _scheduler(text: str) -> str:
    address = text if "://" in text else f"tcp://{text}"
    parts = urlsplit(address)
    plain = address in (f"tcp://{parts.netloc}", f"tls://{parts.netloc}") and "@" not in address
    if not (parts.hostname and parts.port and plain):
        raise ValueError("must be a scheduler's address, such as tls://10.0.0.5:8786 or tcp://10.0.0.5:8786")
    return address


class Schedule(Strict):
    cron: Annotated[Text, AfterValidator(_cron)]
    timezone: Annotated[Text, AfterValidator(_zone)] = "UTC"


class Runner(Strict):
    dask: Annotated[Text, AfterValidator(_scheduler)]

    @property
    def host(self) -> str:
        return urlsplit(self.dask).hostname or ""

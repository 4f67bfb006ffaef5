"""Which CPython releases there are to fetch."""

import asyncio
import atexit
import re
import time
from functools import cache

from fuzzvm.errors import InputError


@cache
def linger_at_exit() -> None:
    """A thread of rattler's that still holds a Python state aborts the process as that ends."""
    atexit.register(time.sleep, 0.2)


def published(*, free_threaded: bool) -> list[str]:
    """The final releases from 3.11 on that conda-forge has built for this machine."""
    import rattler  # slow to import, and seldom needed

    linger_at_exit()

    async def query() -> list[list[rattler.RepoDataRecord]]:
        platforms = [rattler.Platform.current()]
        return await rattler.Gateway().query(
            ["conda-forge"], platforms, ["python"], recursive=False
        )

    try:
        records = [record for group in asyncio.run(query()) for record in group]
    except Exception as error:  # rattler's errors share no base class
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"cannot list the releases on conda-forge ({cause})") from None
    build = r".*_cp\d+t" if free_threaded else r".*_(?:cpython|cp\d+)"
    versions = {str(record.version) for record in records if re.fullmatch(build, str(record.build))}
    finals = [each for each in versions if re.fullmatch(r"3\.\d+\.\d+", each)]
    return [each + "t" * free_threaded for each in finals if numbers(each) >= (3, 11)]


def numbers(release: str) -> tuple[int, ...]:
    return tuple(map(int, release.removesuffix("t").split(".")))

"""Lets a test be a coroutine."""

import asyncio
from functools import wraps


def asynchronous(test):
    @wraps(test)
    def run(*arguments, **fixtures):
        asyncio.run(test(*arguments, **fixtures))

    return run

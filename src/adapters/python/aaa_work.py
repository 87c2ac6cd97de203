"""Notes the threads, tasks and timers that a case starts, since they may outlast its function."""

from __future__ import annotations

import asyncio
import functools
import os
import queue
import sys
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from aaa_loading import is_users

ASYNCIO = os.path.dirname(asyncio.__file__)


def _watch_queues() -> Callable[[queue.Queue, Any], bool]:
    """A queue is being worked on until each thread that serves it has come back for more."""
    workers: weakref.WeakKeyDictionary[queue.Queue, dict[threading.Thread, bool]] = weakref.WeakKeyDictionary()

    def marking(method: Any, is_busy: bool) -> Any:
        @functools.wraps(method)
        def marked(jobs: queue.Queue, *args: Any, **kwargs: Any) -> Any:
            if (thread := threading.current_thread()) is not threading.main_thread():
                workers.setdefault(jobs, {})[thread] = is_busy
            return method(jobs, *args, **kwargs)

        return marked

    queue.Queue.get = marking(queue.Queue.get, False)
    # This runs under the queue's lock, so a job is never both out of the queue and with no thread.
    for kind in (queue.Queue, queue.LifoQueue, queue.PriorityQueue):
        kind._get = marking(kind._get, True)

    def is_worked_on(jobs: queue.Queue, _: Any) -> bool:
        has_jobs = not jobs.empty()
        return any(thread.is_alive() and (has_jobs or busy) for thread, busy in list(workers.get(jobs, {}).items()))

    return is_worked_on


def watch(loop: asyncio.AbstractEventLoop, note: Callable[[Callable[[], bool]], None]) -> None:
    """For each piece of work, `note` is given a function that says whether it is still going on.

    What a library starts for itself is left out, since that is mostly housekeeping which never ends.
    """

    def wrap(owner: Any, name: str, is_running: Callable[[Any, Any], bool], whoever_calls: bool = False) -> None:
        start = getattr(owner, name)

        @functools.wraps(start)
        def noted(*args: Any, **kwargs: Any) -> Any:
            started = start(*args, **kwargs)
            caller = sys._getframe(1)
            while name == "create_task" and caller.f_back and caller.f_code.co_filename.startswith(ASYNCIO):
                caller = caller.f_back
            if whoever_calls or is_users(caller.f_code.co_filename):
                note(functools.partial(is_running, args[0] if args else None, started))
            return started

        setattr(owner, name, noted)

    wrap(threading.Thread, "start", lambda thread, _: thread.is_alive())
    wrap(ThreadPoolExecutor, "submit", lambda _, future: not future.done(), whoever_calls=True)
    is_worked_on = _watch_queues()
    for name in ("put", "put_nowait"):
        wrap(queue.Queue, name, is_worked_on)
    wrap(asyncio, "run_coroutine_threadsafe", lambda _, future: not future.done())
    wrap(loop, "create_task", lambda _, task: not task.done())
    wrap(loop, "call_later", lambda _, timer: not timer.cancelled() and loop.time() < timer.when() + 0.01)

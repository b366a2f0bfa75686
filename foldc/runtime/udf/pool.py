"""Spreads calls and fused runs over worker processes, as Arrow batches, once that is seen to pay."""

from __future__ import annotations

import fcntl
import gc
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial
from typing import IO, Any

from foldc.model.calls import CallSite, FusedRun, sites_of
from foldc.model.errors import JobError
from foldc.model.types import Type
from foldc.runtime.arrow.types import arrow_schema
from foldc.runtime.bundled import mounting_code
from foldc.runtime.machine import usable_cores
from foldc.runtime.udf.direct import Functions
from foldc.runtime.udf.modules import module_path
from foldc.runtime.udf.recording import Dependency, Recorder, is_recording, record
from foldc.runtime.udf.sources import may_keep_state
from foldc.runtime.udf.usage import Amounts
from foldc.runtime.udf.vectors import Compute, OnDone, Vector, concatenated

# Workers start after this much CPU time in the run's calls, and take the batches that cost more than sending them.
POOL_AFTER_SECONDS = 0.1
POOL_BATCH_SECONDS = 3e-4
# A batch that takes this long is shared among the workers: the second, if the engine's threads keep them busy.
SHARED_BATCH_SECONDS = 0.004
LONG_BATCH_SECONDS = 0.2
SLICE_SECONDS = 0.02
_PIPE_BYTES = 2**20
# A worker is a new interpreter, since forking a process with threads is unsafe. It is sent the runtime first.
WORKER_COMMAND = (
    "import importlib, pickle, sys; sys.path[:], code, module, *setup = pickle.load(sys.stdin.buffer); "
    "exec(code, {}); importlib.import_module(module).serve_calls(*setup)"
)


@cache
def _schema_of(types: tuple[Type, ...]) -> Any:
    return arrow_schema((str(position), type) for position, type in enumerate(types))


def _packed(columns: Sequence[Vector]) -> bytes:
    import pyarrow

    # An array that an engine has laid out in another way is cast to the schema.
    schema = _schema_of(tuple(column.type for column in columns))
    return bytes(pyarrow.RecordBatch.from_arrays([column.array for column in columns], schema=schema).serialize())


def _unpacked(data: bytes, types: Sequence[Type]) -> list[Vector]:
    import pyarrow

    batch = pyarrow.ipc.read_record_batch(pyarrow.py_buffer(data), _schema_of(tuple(types)))
    return list(map(Vector, types, batch.columns))


def _send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def serve_calls(request_pipe: int, reply_pipe: int, pickled: bytes, records: bool) -> None:
    """The whole life of a worker."""

    def end_with_parent() -> None:
        os.read(lifeline, 1)
        os._exit(1)

    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for pipe in (request_pipe, reply_pipe):
        os.set_inheritable(pipe, False)
    threading.Thread(target=end_with_parent, daemon=True).start()
    _schema_of(())  # Loads PyArrow before any batch waits for it.
    gc.freeze()
    recorder = Recorder() if records else None
    functions = Functions(*pickle.loads(pickled))
    tasks = {}
    with suppress(EOFError, BrokenPipeError), open(request_pipe, "rb") as requests, open(reply_pipe, "wb") as replies:
        _send(replies, "ready")
        while True:
            key, data, count = pickle.load(requests)
            try:
                if key not in tasks:
                    tasks[key] = functions.direct(task := pickle.loads(key)), functions.types_of(task)[0]
                compute, types = tasks[key]
                reply: bytes | str = _packed([compute(_unpacked(data, types), count)])
            except JobError as error:
                reply = str(error)
            sys.stdout.flush()
            _send(replies, (reply, recorder.news() if recorder else {}, functions.usage.take()))


class _Worker:
    def __init__(self, functions: Functions) -> None:
        import subprocess

        their_requests, requests = os.pipe()
        replies, their_replies = os.pipe()
        self.requests = open(requests, "wb")  # noqa: SIM115
        self.replies = open(replies, "rb")  # noqa: SIM115
        for pipe in (requests, replies):
            with suppress(AttributeError, OSError):  # Only Linux lets a pipe hold a whole batch.
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        # Pickled apart, since their classes can be found only once the runtime is there.
        pickled = pickle.dumps((list(functions.declared.values()), functions.base, functions.hidden))
        arguments = (their_requests, their_replies, pickled, is_recording())
        self._setup = [list(map(str, sys.path)), mounting_code(), __name__, *arguments]
        try:
            # In a session of its own, Ctrl-C reaches only the parent, which then ends it.
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", WORKER_COMMAND],
                stdin=subprocess.PIPE,
                pass_fds=(their_requests, their_replies),
                start_new_session=True,
            )
        finally:
            os.close(their_requests)
            os.close(their_replies)

    def await_start(self) -> None:
        assert self.process.stdin is not None
        _send(self.process.stdin, self._setup)
        pickle.load(self.replies)

    def hang_up(self) -> None:
        with suppress(OSError):
            self.requests.close()

    def close(self) -> None:
        import subprocess

        with suppress(subprocess.TimeoutExpired):  # Time to flush the files that the user's module has open.
            self.process.wait(5)
        self.process.kill()
        self.process.communicate()
        self.replies.close()


class CallPool:
    """What the Python calls of one run share: their functions, and up to `size` workers."""

    def __init__(self, functions: Functions, size: int) -> None:
        self.functions = functions
        self.size = min(size, usable_cores())
        # The user's code need not be safe for threads.
        self.lock = threading.Lock()
        self.ready = False
        # The CPU time of the calls in this process, and the process's own when the first began.
        self.seconds = 0.0
        self.first_call_at: float | None = None
        self._workers: list[_Worker] = []
        self._idle: Any = None
        self._threads: Any = None

    def is_wanted(self) -> bool:
        """Whether the calls are the bottleneck: they take more than one core's share of the process's work."""
        if self._threads or self.size < 2 or self.seconds < POOL_AFTER_SECONDS:
            return bool(self._threads)
        return self.seconds * self.size > time.process_time() - (self.first_call_at or 0.0)

    def start(self) -> None:
        """Returns at once; `ready` turns true when a worker can take calls."""
        if self._threads or self.functions.modules.stopped.is_set():
            return
        import queue
        from concurrent.futures import ThreadPoolExecutor

        self._idle = queue.SimpleQueue()
        self._threads = ThreadPoolExecutor(self.size)
        with suppress(OSError):  # Short of processes, the calls stay here.
            for _ in range(self.size):
                self._workers.append(_Worker(self.functions))
                self._threads.submit(self._await_worker, self._workers[-1])

    def _await_worker(self, worker: _Worker) -> None:
        worker.await_start()
        self._idle.put(worker)
        self.ready = True

    def exchange(self, request: object, failure: str) -> bytes:
        """Waits for an idle worker, and for its reply. `failure` starts the message, should the worker die."""
        worker = self._idle.get()
        try:
            _send(worker.requests, request)
            answer: tuple[bytes | str, dict[Dependency, str], Amounts] = pickle.load(worker.replies)
            reply, reads, usage = answer
            record(reads)
            self.functions.usage.add(usage)
        except (OSError, EOFError, pickle.UnpicklingError):
            status = worker.process.wait()
            how = f"was killed ({signal.strsignal(-status)})" if status < 0 else f"exited with status {status}"
            reply = f"{failure} {how}"
        finally:
            self._idle.put(worker)
        if isinstance(reply, str):
            raise JobError(reply)
        return reply

    def each(self, compute: Callable[[int], Vector], starts: Sequence[int]) -> list[Vector]:
        """Runs as many at once as there are workers."""
        return list(map(compute, starts) if len(starts) == 1 else self._threads.map(compute, starts))

    def cancel(self) -> None:
        """Ends the calls under way, from any thread."""
        self.functions.modules.stopped.set()
        for worker in self._workers:
            worker.process.kill()

    def close(self) -> None:
        if not self.ready:
            self.cancel()
        if self._threads:
            self._threads.shutdown(cancel_futures=True)
        for worker in self._workers:
            worker.hang_up()
        for worker in self._workers:
            worker.close()
        self.functions.modules.close()


class Spreader:
    """Computes a task for each row of a batch, here or in the pool. Any thread may use it."""

    def __init__(self, task: CallSite | FusedRun, pool: CallPool) -> None:
        self._pool = pool
        self._sites = sites_of(task)
        self._functions = [pool.functions.declared[site.function] for site in self._sites]
        self._key = pickle.dumps(task)
        self._result = pool.functions.types_of(task)[1]
        self._direct = pool.functions.direct(task)
        self._rows = 0
        self._seconds = 0.0
        # On the clock, which for a function that sleeps is longer.
        self._elapsed = 0.0
        # An item for each thread that has a batch in the pool, and how many batches in a row found no other there.
        self._sending: list[None] = []
        self._lone_batches = 0

    @cached_property
    def may_spread(self) -> bool:
        """A counter or a set of seen values would be wrong if each worker had its own."""
        base = self._pool.functions.base
        return all(each.pure or not may_keep_state(module_path(each, base)) for each in self._functions)

    def _slice_size(self) -> int:
        return max(1, min(int(SLICE_SECONDS * self._rows / (self._elapsed or 1e-9)), 4 * self._rows))

    def _share_size(self, count: int) -> int:
        """Equal slices, the same number for each worker, so that none waits long for another."""
        self._lone_batches = 0 if len(self._sending) > 1 else self._lone_batches + 1
        limit = SHARED_BATCH_SECONDS if self._lone_batches > 4 else LONG_BATCH_SECONDS
        slices = -(-count // (self._slice_size() * self._pool.size)) * self._pool.size
        return -(-count // slices) if count * self._seconds > limit * self._rows else count

    def _is_spread(self, count: int) -> bool:
        pays = self._seconds * count > POOL_BATCH_SECONDS * self._rows and self._seconds > POOL_AFTER_SECONDS / 10
        return pays and self._pool.is_wanted() and self.may_spread

    def __call__(self, columns: Sequence[Vector], count: int, on_done: OnDone | None = None) -> Vector:
        pool, parts, done = self._pool, [], 0

        def computed(compute: Compute, size: int, start: int) -> Vector:
            size = min(size, count - start)
            part = compute(columns if size == count else [column.slice(start, size) for column in columns], size)
            if on_done:
                on_done(start, part.values)
            return part

        while done < count and not (pool.ready and self._is_spread(count)):
            with pool.lock:
                pool.functions.modules.refuse_if_stopped()
                if self._is_spread(count):
                    pool.start()
                    if pool.ready:
                        break
                parts.append(computed(self._here, size := self._slice_size(), done))
            done += size
        if (left := count - done) > 0:
            pool.functions.modules.refuse_if_stopped()
            self._sending.append(None)
            try:
                size = self._share_size(left)
                parts += pool.each(partial(computed, self._in_worker, size), range(done, count, size))
            finally:
                self._sending.pop()
        return concatenated(parts)

    def _here(self, columns: Sequence[Vector], count: int) -> Vector:
        pool, started, cpu_started = self._pool, time.perf_counter(), time.thread_time()
        pool.first_call_at = pool.first_call_at or time.process_time()
        results = self._direct(columns, count)
        seconds = time.thread_time() - cpu_started
        pool.seconds += seconds
        self._seconds += seconds
        self._elapsed += time.perf_counter() - started
        self._rows += count
        return results

    def _in_worker(self, columns: Sequence[Vector], count: int) -> Vector:
        names = " or ".join(dict.fromkeys(f"`{function.attribute}`" for function in self._functions))
        failure = f"{self._sites[0].where}: the process that was calling {names}"
        return _unpacked(self._pool.exchange((self._key, _packed(columns), count), failure), [self._result])[0]

"""Progress on standard error: a bar in a terminal, and plain lines in a log."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from tqdm import tqdm

from catint_spark.cli.options import remark
from catint_spark.compute.progress import OnProgress, Progress

_FORMAT = "{desc:<12} {bar} {n_fmt} of {total_fmt} [{elapsed}]"
_LOG_LINES = 20  # for work of many like steps


@contextmanager
def progress_bar() -> Iterator[OnProgress]:
    """A callback that shows progress. The bar is gone when the block ends."""
    if not sys.stderr.isatty():
        yield _log
        return
    ended = Event()
    with tqdm(desc="starting", total=1, bar_format=_FORMAT, leave=False, dynamic_ncols=True, file=sys.stderr) as bar:

        def show(progress: Progress) -> None:
            bar.n, bar.total = progress.done, progress.total
            bar.set_description_str(progress.step)

        def keep_time() -> None:
            while not ended.wait(1):
                bar.refresh()

        (clock := Thread(target=keep_time, daemon=True)).start()
        try:
            yield show
        finally:
            ended.set()
            clock.join()


def _log(progress: Progress) -> None:
    if progress.total <= _LOG_LINES:
        remark(str(progress))
    elif progress.done % -(-progress.total // _LOG_LINES) == 0:
        remark(f"{progress} {progress.done:,} of {progress.total:,}")

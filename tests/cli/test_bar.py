import io
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from catint_spark.cli.bar import progress_bar
from catint_spark.compute.progress import Progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


class SlowLog(io.StringIO):
    """Lets another thread in after each write, as an unbuffered stream does."""

    def write(self, text):
        written = super().write(text)
        time.sleep(0.05)
        return written


def test_a_terminal_gets_one_line_that_is_redrawn_and_then_cleared(monkeypatch):
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())

    with progress_bar() as progress:
        progress(Progress("match", 1, 8))
        progress(Progress("write", 7, 8))

    drawn = terminal.getvalue().split("\r")
    assert "\n" not in terminal.getvalue()
    assert [line.split()[0] for line in drawn if " of 8 " in line] == ["match", "write"]
    assert not drawn[-2].strip()


def test_a_log_gets_a_line_for_each_of_few_steps_and_twenty_for_many(capsys):
    with progress_bar() as progress:
        progress(Progress("match", 1, 8))
        for done in range(1, 1001):
            progress(Progress("asking", done, 1000))

    lines = capsys.readouterr().err.splitlines()
    assert lines[:2] == ["match ...", "asking ... 50 of 1,000"]
    assert len(lines) == 21


def test_steps_that_begin_together_get_a_line_each(monkeypatch):
    monkeypatch.setattr(sys, "stderr", log := SlowLog())

    with progress_bar() as progress, ThreadPoolExecutor(3) as threads:
        list(threads.map(progress, [Progress(step, 5, 8) for step in ("attributes", "evolve", "golden")]))

    assert sorted(log.getvalue().splitlines()) == ["attributes ...", "evolve ...", "golden ..."]

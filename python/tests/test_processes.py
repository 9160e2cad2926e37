"""Threads, signals and child processes. A test that hung would be failed by its time limit."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from test_first_lines import SOURCE

import taskfront

# It would take centuries, and prints as it starts.
ENDLESS = """
/// @task
fn start() { print(1); spawn_split(60, 2); }
/// @range
fn split(depth: u32, i: u32) { if depth > 0 { spawn_split(depth - 1, 2); } }"""


class OnPrint:
    """Stands in for standard error, and calls `action` on another thread once a task has printed."""

    def __init__(self, action):
        self.timer = threading.Timer(0.05, action)

    def write(self, text):
        if text.strip():
            self.timer.start()


def test_another_thread_runs_meanwhile_and_ctrl_c_stops_the_run(device, monkeypatch):
    program = taskfront.compile(ENDLESS, device=device)
    monkeypatch.setattr(sys, "stderr", OnPrint(lambda: os.kill(os.getpid(), signal.SIGINT)))
    with pytest.raises(KeyboardInterrupt):
        program.run("start")
    assert program.run_range("split", 1, depth=3).tasks == 15


def test_a_handler_that_does_not_raise_lets_the_run_go_on(monkeypatch):
    handled = []
    monkeypatch.setattr(sys, "stderr", OnPrint(lambda: os.kill(os.getpid(), signal.SIGINT)))
    usual = signal.signal(signal.SIGINT, lambda *_: handled.append(True))
    try:
        with pytest.raises(taskfront.TimedOut):
            taskfront.compile(ENDLESS, device="cpu").run("start", timeout=1)
        sys.stderr.timer.join()
    finally:
        signal.signal(signal.SIGINT, usual)
    assert handled


def test_threads_share_a_program(device):
    program = taskfront.compile(SOURCE, device=device)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda n: program.run("fib", n=n).value, [10, 20] * 8)) == [55, 6765] * 8


def fib(program):
    return program.run("fib", n=20).value


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_of_fork_uses_the_cpu_and_is_told_why_it_cannot_use_the_gpu(monkeypatch):
    programs = {device: taskfront.compile(SOURCE, device=device) for device in ["auto", "cpu", "gpu"]}
    monkeypatch.setattr(sys.modules[__name__], "INHERITED", programs, raising=False)
    assert [fib(program) for program in programs.values()] == [6765] * 3
    # Other threads are in the middle of runs as each child is made.
    is_done = threading.Event()
    busy = [
        threading.Thread(target=lambda p=p: [fib(p) for _ in iter(is_done.is_set, True)])
        for p in programs.values()
    ]
    for thread in busy:
        thread.start()
    try:
        for _ in range(10):
            with multiprocessing.get_context("fork").Pool(2) as pool:
                assert pool.map(inherited_fib, ["auto", "cpu"]) == [6765] * 2
                assert pool.apply(fib, [programs["cpu"]]) == 6765
                with pytest.raises(taskfront.DeviceError, match="spawn"):
                    pool.apply(inherited_fib, ["gpu"])
                with pytest.raises(taskfront.DeviceError, match="spawn"):
                    pool.apply(fib, [programs["gpu"]])
    finally:
        is_done.set()
        for thread in busy:
            thread.join()


def inherited_fib(device):
    return fib(sys.modules[__name__].INHERITED[device])


def test_a_child_ends_without_waiting_for_its_parents_threads():
    script = f"""
import os, sys, taskfront
programs = [taskfront.compile({SOURCE!r}, device=device) for device in ["cpu", "gpu"]]
assert [program.run("fib", n=20).value for program in programs] == [6765] * 2
if os.fork() == 0:
    del programs
    sys.exit(7)
sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))"""
    assert subprocess.run([sys.executable, "-c", script], timeout=120).returncode == 7


def test_a_spawned_child_has_the_gpu():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(fib, [taskfront.compile(SOURCE, device="gpu")]) == 6765

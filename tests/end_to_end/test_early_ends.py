"""Commands that are interrupted, or whose reader goes away."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def buffered_output(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)


@contextmanager
def inspecting(command, model):
    """A long inspection that has begun to print."""
    arguments = [command, "inspect", "sim://", "--frames", "1000000", "-m", model, "--json"]
    with subprocess.Popen(
        arguments,
        bufsize=0,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert json.loads(process.stdout.readline())
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_inspection_prints_whole_lines_and_says_how_it_ended(command, cloth_model, number):
    with inspecting(command, cloth_model) as process:
        process.send_signal(number)
        output, errors = process.communicate(timeout=120)
    assert (process.returncode, errors) == (128 + number, b"")
    assert all(json.loads(line) for line in output.splitlines())


def test_inspection_ends_silently_when_its_reader_does(command, cloth_model):
    with inspecting(command, cloth_model) as process:
        process.stdout.close()
        assert (process.wait(120), process.stderr.read()) == (1, b"")


def test_a_short_output_that_cannot_be_written_fails_once(command, cloth_model):
    reading, writing = os.pipe()
    os.close(reading)
    arguments = [command, "inspect", "sim://", "--frames", "2", "-m", cloth_model]
    with os.fdopen(writing, "wb") as closed, Path("/dev/full").open("wb") as full:
        ends = [subprocess.run(arguments, stdout=out, stderr=subprocess.PIPE, text=True) for out in (closed, full)]
    assert [(end.returncode, len(end.stderr.splitlines())) for end in ends] == [(1, 0), (2, 1)]


def test_an_interruption_that_a_library_turns_into_its_own_error_shows_no_traceback():
    program = """
import signal, weakref
from inspector.cli.commands import app
from inspector.cli.main import main

@app.command()
def load():
    weakref.finalize(app, int, "a clean-up that fails")
    try:
        signal.raise_signal(signal.SIGTERM)
    except BaseException:
        raise ImportError("initialization failed") from None

main()
"""
    end = subprocess.run([sys.executable, "-c", program, "load"], capture_output=True, text=True)
    assert (end.returncode, end.stderr) == (143, "")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_while_the_commands_are_loaded_shows_no_traceback(number):
    program = f"""
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(lambda event, details: event == "import" and details[0] == "typer" and signal.raise_signal({number}))
from inspector.cli.main import main
main()
"""
    end = subprocess.run([sys.executable, "-c", program, "health"], capture_output=True, text=True)
    assert (end.returncode, end.stderr) == (128 + number, "")

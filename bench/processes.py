"""Running other programs, each with a deadline."""

import contextlib
import pathlib
import select
import subprocess

SOURCES = pathlib.Path(__file__).resolve().parent
BUILD = SOURCES.parent / "build/release/bench"

# How many seconds more than expected a program may take.
PATIENCE = 120


class Failure(Exception):
    pass


def run(command, seconds=0, stdin=""):
    """Returns the output of a command that should take about `seconds`."""
    try:
        return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, text=True, check=True,
                              timeout=seconds + PATIENCE).stdout
    except (OSError, subprocess.SubprocessError) as error:
        raise Failure(error) from error


class Resident:
    """A program that stays between runs, and ends with its standard input."""

    def __init__(self, command):
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        text=True)

    def write_line(self, line):
        print(line, file=self.process.stdin, flush=True)

    def read_line(self, seconds=0):
        ready, _, _ = select.select([self.process.stdout], [], [], seconds + PATIENCE)
        if not ready or not (line := self.process.stdout.readline()):
            raise Failure(f"{self.process.args[0]} gave no answer")
        return line.strip()

    def close(self):
        self.process.kill()
        with contextlib.suppress(BrokenPipeError):
            self.process.communicate()

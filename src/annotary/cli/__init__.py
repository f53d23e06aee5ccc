"""The command line. Results go to standard output; all else goes to standard error."""

import io
import logging
import os
import sys

from annotary.cli import commands, tuning  # noqa: F401  They add their commands to the app.
from annotary.cli.app import app
from annotary.cli.progress import LogHandler, say
from annotary.errors import AnnotaryError

BAD_INPUT = 2


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    log = logging.getLogger("annotary")
    log.handlers, log.level, log.propagate = [LogHandler()], logging.INFO, False
    try:
        app(prog_name="annotary")
    except AnnotaryError as error:
        say(f"Error: {error}", "red")
        sys.exit(BAD_INPUT)
    except OSError as error:  # A full disk, above all.
        say(f"Error: {error}. Correct that, and run the same command again.", "red")
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Or Python would flush, and fail, again.
        sys.exit(BAD_INPUT)

"""The `tcsn-yolo` command.

Each subcommand is a module here with a docstring (its help), `add_arguments(parser)` and `run(args)`.
A module imports its library inside `run`, so that `--help` answers at once.
"""

import argparse
import contextlib
import importlib
import io
import sys
import traceback
from collections.abc import Sequence
from typing import Any, TextIO, cast

from tcsn_yolo.errors import UserError
from tcsn_yolo.passwords import HidingStream, hide_passwords

COMMANDS = (
    "predict",
    "watch",
    "replay",
    "prepare",
    "audit",
    "train",
    "test",
    "second-look",
    "cross-validate",
    "export",
    "demo",
    "benchmark",
    "info",
    "config",
)

_NO_LIBGL = (
    "MMEngine made pip install opencv-python, which needs libGL. Swap it for the build that does not:\n"
    "  pip uninstall -y opencv-python && pip install --force-reinstall --no-deps opencv-python-headless"
)


def main(argv: Sequence[str] | None = None) -> int:
    """Runs one subcommand and returns the exit status."""
    # A traceback is printed after this function has ended.
    sys.excepthook = _print_traceback
    with contextlib.redirect_stderr(cast(TextIO, HidingStream(sys.stderr))):
        return _run(argv)


def _print_traceback(*error: Any) -> None:
    print(hide_passwords("".join(traceback.format_exception(*error))), end="", file=sys.stderr)


def _run(argv: Sequence[str] | None) -> int:
    parser = argparse.ArgumentParser(prog="tcsn-yolo", description="Find early wildfire smoke.")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = importlib.import_module(f"{__name__}.{name.replace('-', '_')}")
        subparser = subparsers.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(subparser)
        subparser.set_defaults(run=module.run)
    args = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal cannot show must not end a command whose work is done.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return args.run(args) or 0
    except (UserError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except ImportError as error:
        if "libGL" in str(error):
            print(f"error: {_NO_LIBGL}", file=sys.stderr)
        elif isinstance(error, ModuleNotFoundError) and not str(error.name).startswith("tcsn_yolo"):
            print(
                f"error: {error}. This needs the full install: `pip install .` in a clone.", file=sys.stderr
            )
        else:
            raise
        return 1
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130

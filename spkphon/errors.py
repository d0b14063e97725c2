"""Errors that the user can mend, and how commands show them."""

import errno
import io
import os
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field

EXIT_ERROR = 2
EXIT_INTERRUPTED = 130


class SpkphonError(Exception):
    """Bad input or settings. The message names the cause and the remedy."""


def fault(where: object, cause: str, remedy: str) -> SpkphonError:
    return SpkphonError(f"{where}: {cause}. {remedy}.")


@dataclass
class Faults:
    """Collects problems so that all of them can be shown at once."""

    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    reported: set[str] = field(default_factory=set)
    """Ids that are missing only because of a fault above, and need no second one."""

    def add(self, where: object, cause: str, remedy: str) -> None:
        self.errors.append(str(fault(where, cause, remedy)))

    def attempt[*Arguments, T](self, action: Callable[[*Arguments], T], *arguments: *Arguments) -> T | None:
        try:
            return action(*arguments)
        except SpkphonError as error:
            self.errors.append(str(error))
            return None

    def raise_if_any(self) -> None:
        errors = list(dict.fromkeys(self.errors))
        if len(errors) > 1:
            raise SpkphonError("\n  ".join([f"{len(errors)} faults", *errors]))
        if errors:
            raise SpkphonError(errors[0])


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def exit_code(command: Callable[[], int | None]) -> int:
    """Run a command, turning any exception into a message and EXIT_ERROR, which no one can take for a rejection."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # names must not crash a terminal that lacks their letters
    try:
        return command() or 0
    except KeyboardInterrupt:
        print("\nInterrupted. Finished work is kept; run the same command to go on.", file=sys.stderr)
        return EXIT_INTERRUPTED
    except SpkphonError as error:
        message = str(error)
    except MemoryError:
        message = "out of memory. Finished work is kept; run again with a smaller --nj."
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        remedy = (
            "The disk is full. Finished work is kept; free some space and run the same command"
            if full
            else "Check the path and its permissions"
        )
        message = f"{error.filename or 'cannot read or write'}: {error.strerror or error}. {remedy}."
    except Exception as error:
        if os.environ.get("SPKPHON_DEBUG"):
            traceback.print_exc()
        message = (
            f"unexpected {type(error).__name__}: {error}. If the input is sound, this is a fault of spkphon;"
            " run again with SPKPHON_DEBUG=1 and report what it prints."
        )
    print(f"error: {message}", file=sys.stderr)
    return EXIT_ERROR

"""The ``mirtbayes`` command. Nothing heavy is imported until the arguments are understood."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from contextlib import nullcontext

from mirtbayes.cli.arguments import parser
from mirtbayes.data.errors import DataError
from mirtbayes.runtime.interrupts import interruptible


def main(argv: Sequence[str] | None = None) -> int:
    for stream in sys.stdout, sys.stderr:  # redirected on Windows, they would have no χ² and few persons' names
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    arguments = parser().parse_args(argv)
    # Importing PyMC makes very many lasting objects. Searching them for garbage is a third of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        from mirtbayes.cli import commands
        from mirtbayes.runtime.progress import unseen

        with interruptible(), unseen() if arguments.no_progress else nullcontext():
            getattr(commands, arguments.command)(arguments)
    except BrokenPipeError:  # the reader, such as head, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (DataError, OSError) as error:
        print(f"mirtbayes: {error}", file=sys.stderr)
        return 2
    except MemoryError:
        print("mirtbayes: out of memory. Use a random sample of the persons, or fewer items.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("mirtbayes: stopped.", file=sys.stderr)
        return 130
    return 0

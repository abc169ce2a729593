"""The ``mirtbayes`` command. Nothing heavy is imported until the arguments are understood."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence

from mirtbayes.cli.arguments import parser
from mirtbayes.data.errors import DataError


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parser().parse_args(argv)
    # Importing PyMC makes very many lasting objects. Searching them for garbage is a third of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        from mirtbayes.cli import commands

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

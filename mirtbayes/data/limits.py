"""The largest inputs, refused before any work is done on them."""

from mirtbayes.data.errors import DataError

MAX_PERSONS = 10_000_000
MAX_ITEMS = 20_000
MAX_PAIRED_ITEMS = 1_000  # for work on every pair of items
MAX_CATEGORIES = 21  # a scale of 0 to 20
MAX_GROUPS = 1_000
MAX_LEVELS = 200  # of a categorical covariate
MAX_CELLS = 1_000_000_000
MAX_FILE_BYTES = 4 * 2**30


def check_size(n_persons: int, n_items: int) -> None:
    if n_items > MAX_ITEMS:
        raise DataError(
            f"There are at least {n_items:,} items and the limit is {MAX_ITEMS:,}. Choose some with items= (--items), "
            "or transpose the table if its columns are persons."
        )
    if n_persons > MAX_PERSONS or n_persons * n_items > MAX_CELLS:
        raise DataError(
            f"{n_persons:,} persons x {n_items:,} items is past the limit of {MAX_PERSONS:,} persons and "
            f"{MAX_CELLS:,} cells. Use a random sample of the persons."
        )


def check_file_size(name: str, n_bytes: int) -> None:
    if n_bytes > MAX_FILE_BYTES:
        raise DataError(f"{name} is past the limit of {MAX_FILE_BYTES // 2**30} GB. Use a sample of its rows.")

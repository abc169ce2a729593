"""Results and fits as NetCDF. docs/formats.md describes the format."""

from mirtbayes.storage.files import load, save, save_without_persons

__all__ = ["load", "save", "save_without_persons"]

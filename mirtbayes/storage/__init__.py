"""Results and fits as NetCDF. docs/formats.md describes the format."""

from mirtbayes.storage.files import load, save

__all__ = ["load", "save"]

"""Writes relations as the text of a pipeline: decides their names, the columns that they keep and where chains end."""

from foldc.tools.importer.writing.names import OUT_FOLDER
from foldc.tools.importer.writing.pipeline import pipeline_text

__all__ = ["OUT_FOLDER", "pipeline_text"]

"""Imports a dbt project from the compiled SQL in its manifest."""

from foldc.tools.importer.dbt.manifest import is_project
from foldc.tools.importer.dbt.project import import_project

__all__ = ["import_project", "is_project"]

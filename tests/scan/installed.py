"""The builds of the scanner that are installed with foldc."""

from foldc.runtime.io.scan.library import INSTALLED_FOLDER


def hide_installed_builds(monkeypatch, folder):
    """From this process and its children, which then build their own."""
    (package := folder / "hiding" / INSTALLED_FOLDER).mkdir(parents=True)
    (package / "__init__.py").touch()
    monkeypatch.syspath_prepend(package.parent)
    monkeypatch.setenv("PYTHONPATH", str(package.parent))

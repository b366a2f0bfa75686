"""A pipeline with its files, locally or on a store, that is run again and again with one checkpoint."""

import csv
import io
import json
import os
import textwrap

import foldc
from tests.lake.stores import LocalPlace


def edit_unnoticeably(path, old, new):
    """Keeps the size and the time of the last write."""
    before = path.stat()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


class Project:
    def __init__(self, folder, text, files=(), place=None):
        """The pipeline finds `place` as its param `at`."""
        self.folder = folder
        self.place = place or LocalPlace(folder / "place")
        self.checkpoint = f"{self.place.path}/kept"
        self.edit(text)
        for name, content in dict(files).items():
            self.put(name, content)

    def edit(self, text):
        self.text = text
        (self.folder / "p.fold").write_text("param at: path\n" + textwrap.dedent(text))

    def put(self, name, content):
        self.place.put(name, content.encode())

    def run(self, **settings):
        """Gives the number of files read of each input."""
        pipeline = foldc.load(self.folder / "p.fold")
        self.report = pipeline.run({"at": self.place.path, **settings}, checkpoint=self.checkpoint)
        return {each.name: each.files_read for each in self.report.inputs}

    def files(self, folder):
        return {name: content for name, content in self.place.files().items() if name.startswith(folder)}

    def rows(self, output="out"):
        """Those of its CSV files, as lines without the headers."""
        files = (content.decode() for name, content in self.files(output).items() if name.endswith(".csv"))
        return sorted(",".join(row) for text in files for row in list(csv.reader(io.StringIO(text)))[1:])

    def manifests(self):
        return [json.loads(content) for name, content in self.files("kept/").items() if name.endswith("manifest.json")]

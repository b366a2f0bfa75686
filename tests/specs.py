"""Declarations of inputs and outputs from a format's name and options, as a pipeline gives them."""

from foldc.model.specs import Input, Output
from foldc.runtime.io.formats.csv import Print
from foldc.runtime.io.registry import READ_FORMATS


def with_options(spec, **options):
    """Each is a field of the declaration, or else an option of its format."""
    fields = {name: options.pop(name) for name in spec._fields if name in options}
    return spec._replace(format=spec.format.replace(**options), **fields)


def input_of(name, format, path, columns, **options):
    return with_options(Input(name, READ_FORMATS[format](), path, columns), **options)


def output_of(name, format, path, columns, *fields, **options):
    kind = Print if format == "print" else READ_FORMATS[format]
    return with_options(Output(name, kind(), path, columns, *fields), **options)

"""Former names, until their users have moved."""

from foldc.model.errors import os_failure
from foldc.model.wording import counted, shown_path
from foldc.runtime.program.ending import run_program
from foldc.runtime.program.options import RunOptions, argument_parser, byte_size, common_options, positive_count
from foldc.runtime.program.parameters import bind_parameters, parse_settings
from foldc.runtime.program.report import REPORT_VERSION, JobReport, RunReport, WrittenReport, report_json, summary_text
from foldc.runtime.program.signals import STOP_SIGNALS, Stopped, stop_signals_deferred

__all__ = [
    "REPORT_VERSION",
    "STOP_SIGNALS",
    "JobReport",
    "RunOptions",
    "RunReport",
    "Stopped",
    "WrittenReport",
    "argument_parser",
    "bind_parameters",
    "byte_size",
    "common_options",
    "counted",
    "os_failure",
    "parse_settings",
    "positive_count",
    "report_json",
    "run_program",
    "shown_path",
    "stop_signals_deferred",
    "summary_text",
]

"""A report as a table, JSON, JUnit XML or a web page. These need none of the audio libraries."""

from tts_operator.canary.views.machine import to_json, to_junit
from tts_operator.canary.views.page import to_html
from tts_operator.canary.views.table import print_table

__all__ = ["print_table", "to_html", "to_json", "to_junit"]

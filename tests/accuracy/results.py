"""The last sweeps' figures and worst inputs, which the tests and docs/accuracy.md both read."""

import json
from pathlib import Path

OURS = "ascend_ops"
PATH = Path(__file__).with_suffix(".json")


def load():
    """Return {sweep: {library: {"count", "error", "inputs", "curve"}}}."""
    return json.loads(PATH.read_text())


def save(results):
    # One line for each library in each sweep keeps the file short and its diffs readable.
    def lines(mapping, format_value, indent):
        entries = (f'{indent}"{key}": {format_value(value)}' for key, value in mapping.items())
        return "{\n" + ",\n".join(entries) + f"\n{indent[2:]}}}"

    PATH.write_text(lines(results, lambda sweep: lines(sweep, json.dumps, "    "), "  ") + "\n")

"""Draws the saved figures of the select workload as an SVG bar chart."""

import html
import json

from model import Best, choose, group_of
from processes import Failure

# The name and colour of each group's bar, which shows the group at its best.
BARS = {
    "shared query": ("copool, shared query", "#1f5fbf"),
    "shared read": ("copool, shared read", "#1f5fbf"),
    "lease without reset": ("copool, lease without reset", "#7fa9e6"),
    "lease": ("copool, lease", "#7fa9e6"),
    "postgres.js": ("postgres.js", "#a0a6ad"),
    "HikariCP": ("HikariCP", "#a0a6ad"),
}
WIDTH, MARGIN, TOP, ROW, BAR = 720, 16, 66, 30, 20
AXIS, LONGEST = 200, 400


def text(x, y, content, attributes=""):
    return f'<text x="{x:.0f}" y="{y}"{attributes}>{html.escape(content)}</text>'


def draw(saved):
    medians = saved["workloads"]["select"]["medians"]
    labels = [choose(medians, Best(group)) for group in BARS if group in map(group_of, medians)]
    rates = sorted(((medians[label]["ops/s"], label) for label in labels), reverse=True)
    height = TOP + ROW * len(rates) + 32
    small = ' font-size="11" fill="#59636e"'
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="13" fill="#1f2328">',
        f'<rect width="{WIDTH}" height="{height}" fill="#fff"/>',  # Legible on a dark page too.
        text(MARGIN, 28, "Point selects a second", ' font-size="16" font-weight="bold"'),
        text(MARGIN, 47, "On 4 connections, each at its best number of threads (t) or processes "
                         f"(p). Medians of {saved['rounds']} interleaved runs.", small),
    ]
    for row, (rate, label) in enumerate(rates):
        name, colour = BARS[group_of(label)]
        top, length = TOP + ROW * row, LONGEST * rate / rates[0][0]
        lines += [
            text(AXIS - 8, top + 15, name, ' text-anchor="end"'),
            f'<rect x="{AXIS}" y="{top}" width="{length:.1f}" height="{BAR}" fill="{colour}"/>',
            text(AXIS + length + 8, top + 15, f"{round(rate, -2):,.0f} ({label.split()[-1]})"),
        ]
    return "\n".join([*lines, text(MARGIN, height - 14, saved["machine"], small), "</svg>\n"])


def convert(source, target):
    try:
        drawing = draw(json.loads(source.read_text()))
    except (ValueError, KeyError, TypeError) as error:
        raise Failure(f"{source} holds no figures of the select workload") from error
    target.write_text(drawing)

"""Draws the chart of docs/internals/performance.md: a panel of bars for each main figure."""

WIDTH = 720
LABEL_WIDTH = 190
BAR_WIDTH = 420
LINE = 22


def routes(work, *names):
    return {name: f"{work}: {name}" for name in names}


# Each has a title, a unit, and for each label the name of its row.
PANELS = [
    ("Starting a command (shorter is better)", "ms",
     {name: name for name in ("bash", "sbxsh, running session", "sbxsh, new session", "bwrap",
                              "mxc")}),
    ("1 GiB of HTTPS, tunnelled (longer is better)", "MiB/s",
     routes("1 GiB, tunnelled", "direct", "sbxsh", "tinyproxy", "srt")),
    ("1 GiB of HTTPS, intercepted (longer is better)", "MiB/s",
     routes("1 GiB, intercepted", "direct", "sbxsh", "mitmproxy", "srt")),
    ("2,000 requests, intercepted (shorter is better)", "ms",
     routes("2,000 requests", "direct", "sbxsh", "mitmproxy", "srt")),
]


def bar(y, label, share, figure):
    length = round(BAR_WIDTH * share)
    colour = "#1f6feb" if label.startswith("sbxsh") else "#afb8c1"
    return [f'<text x="{LABEL_WIDTH - 8}" y="{y}" text-anchor="end">{label}</text>',
            f'<rect x="{LABEL_WIDTH}" y="{y - 13}" width="{length}" height="16" fill="{colour}"/>',
            f'<text x="{LABEL_WIDTH + length + 6}" y="{y}">{figure}</text>']


def draw(medians, amount):
    """`amount` spells a value with its unit."""
    shapes, y = [], 0
    for title, unit, rows in PANELS:
        y += LINE + 10
        shapes.append(f'<text x="12" y="{y}" font-weight="bold">{title}</text>')
        longest = max(medians[name] for name in rows.values())
        for label, name in rows.items():
            y += LINE
            shapes += bar(y, label, medians[name] / longest, amount(medians[name], unit))
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + LINE}" '
        'font-family="sans-serif" font-size="13" fill="#1f2328">',
        '<rect width="100%" height="100%" fill="white"/>', *shapes, "</svg>\n"])

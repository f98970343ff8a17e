"""Draws the benchmark's medians as an SVG bar chart."""

from .measure import median
from .scenarios import Results

BARS = {"stock": ("stock wrapper", "#8c959f"), "cold": ("cold cache", "#0550ae"),
        "one edit": ("one kernel edited", "#218bff"), "unchanged": ("unchanged", "#80ccff")}
WIDTH, LEFT, LONGEST, ROW, GAP = 720, 250, 350, 17, 12


def draw(workloads: dict[str, Results]) -> str:
    times = {name: {scenario: median(results.samples[scenario]).wall_s for scenario in BARS}
             for name, results in workloads.items()}
    scale = LONGEST / max(seconds for row in times.values() for seconds in row.values())
    shapes, y = ['<text x="12" y="22" font-weight="bold">Link time; shorter is better</text>'], 36
    for name, row in times.items():
        shapes.append(f'<text x="12" y="{y + 12}" font-weight="bold">{name}</text>')
        for scenario, (label, colour) in BARS.items():
            seconds, width = row[scenario], max(row[scenario] * scale, 1)
            ratio = row["stock"] / seconds
            gain = "" if scenario == "stock" else f", {ratio:.{int(ratio < 10)}f}× as fast"
            shapes += [
                f'<text x="{LEFT - 6}" y="{y + 12}" text-anchor="end">{label}</text>',
                f'<rect x="{LEFT}" y="{y + 1}" width="{width:.1f}" height="14" fill="{colour}"/>',
                f'<text x="{LEFT + width + 6:.0f}" y="{y + 12}">'
                f'{seconds:.{1 + (seconds < 2)}f} s{gain}</text>']
            y += ROW
        y += GAP
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y}" '
        'font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>', *shapes, "</svg>\n"])

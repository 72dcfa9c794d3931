"""Writes the tables and the chart of a results file into a Markdown page.

The tables replace what stands between the page's lines `<!-- figures -->` and `<!-- end of figures -->`.
The chart goes beside the page, under its name.
"""

import argparse
import sys
from pathlib import Path
from statistics import median

import chart
from measures import MEASURES, cells_of
from programs import MAIN_MODULE
from results import Results, Row, compile_ratio, mean_speedup, rounded, speedup

BEGIN, END = "<!-- figures -->\n", "<!-- end of figures -->\n"


def table(heading: list[str], rows: list[list[str]], text_columns: int = 1) -> str:
    rule = "|---" * text_columns + "|--:" * (len(heading) - text_columns) + "|"
    head, *body = ("| " + " | ".join(cells) + " |" for cells in [heading, *rows])
    return "\n".join([head, rule, *body])


def times(ratio: float | None, form: str = "{}x") -> str:
    return form.format(rounded(ratio)) if ratio else ""


def rows_of(results: Results, size: str, module: str) -> dict[str, Row]:
    rows = results.programs.get(size, {})
    return {name: row for name, row in rows.items() if row.get("module") == module and "xla_us" in row}


def program_table(results: Results, module: str) -> str:
    """The first size is given in full, and the others by their speed-ups."""
    sizes = sorted(size for size in results.programs if rows_of(results, size, module))
    rows, *others = (rows_of(results, size, module) for size in sizes)
    lines = []
    for name, row in rows.items():
        share = results.share(row)
        cells = [f"`{name}`", f"{row['n']:,}", rounded(median(row["graft_us"])), rounded(median(row["xla_us"]))]
        cells += [times(speedup(each[name])) if name in each else "" for each in (rows, *others)]
        cells += [f"{share[0]:.0%} of {share[1]}" if share else ""]
        lines.append([*cells, f"{median(row['graft_compile_ms']):.0f} / {median(row['xla_compile_ms']):.0f}"])
    means = [times(mean_speedup(list(each.values())), "**{}x**") for each in (rows, *others)]
    lines.append(["**geometric mean**", "", "", "", *means, "", times(compile_ratio([*rows.values()]), "{}x as long")])
    speedups = [f"Speed-up, {sizes[0]}", *(size.capitalize() for size in sizes[1:])]
    return table(
        ["Program", "n", "Graft, µs", "XLA, µs", *speedups, "Share of limit", "Compile, ms: Graft / XLA"], lines
    )


def machine_text(results: Results) -> str:
    machine, limits = results.machine, results.limits
    runs = sorted({len(row["graft_us"]) for rows in results.programs.values() for row in rows.values()})
    text = f"Measured on {machine['cores']} cores of {machine['processor']}, with JAX {machine['jax']}."
    if runs:
        text += f" Runs of each program: {' or '.join(map(str, runs))}."
    if limits:
        copies = ", ".join(f"{rate / 1e9:.0f} GB/s in {size >> 20} MiB" for size, rate in limits["copy"][:-10:-3][::-1])
        text += f"\nThe peak is {limits['f32'] / 1e9:.0f} GFLOP/s in f32 and {limits['f64'] / 1e9:.0f} in f64."
        text += f" A copy reads and writes {copies}."
    return text


def other_sections(results: Results) -> list[str]:
    sections, shared = [], []
    for name, measure in MEASURES.items():
        for key in sorted(key for key in results.others if key.split(",")[0] == name):
            rows = [(case, cells_of(measure, row)) for case, row in results.others[key].items()]
            if measure.columns:
                lines = [[f"`{case}`", *cells] for case, cells in rows]
                sections += [
                    f"### {measure.title}{key[len(name) :]}",
                    table(["Program", *measure.columns, "Ratio"], lines),
                ]
            else:
                shared += [[measure.title if i == 0 else "", case, *cells] for i, (case, cells) in enumerate(rows)]
    if not shared:
        return sections
    return ["### Latency", table(["Measure", "Case", "Graft", "XLA", "Speed-up"], shared, 2), *sections]


def write(results: Results, page: Path) -> None:
    before, _, rest = page.read_text().partition(BEGIN)
    _, found, after = rest.partition(END)
    if not found:
        raise RuntimeError(f"{page} needs the lines {BEGIN.strip()} and {END.strip()}")
    if results.machine.get("backend") != "cpu":
        raise RuntimeError("the results must be the CPU's")
    sections = [machine_text(results)]
    if rows := rows_of(results, "large", MAIN_MODULE):
        bars = [chart.Bar(name, row["group"], speedup(row) or 1, results.share(row)) for name, row in rows.items()]
        page.with_suffix(".svg").write_text(chart.draw(bars))
        sections.append(f"![Each program's speed-up, and its share of the machine's limit]({page.stem}.svg)")
    modules = {row["module"] for rows in results.programs.values() for row in rows.values() if "xla_us" in row}
    for module in sorted(modules, key=lambda module: (module != MAIN_MODULE, module)):
        sections += [f"### The programs of `{module}.py`", program_table(results, module)]
    page.write_text(before + BEGIN + "\n" + "\n\n".join(sections + other_sections(results)) + "\n\n" + END + after)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("results", type=Path, help="a file that compare.py wrote")
    parser.add_argument("page", type=Path)
    options = parser.parse_args()
    try:
        write(Results.load(options.results), options.page)
    except (RuntimeError, OSError) as error:
        sys.exit(str(error))

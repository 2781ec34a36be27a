"""The results as Markdown tables."""

from collections.abc import Iterable, Iterator, Sequence

from compare import FLOOR, JAVA, SERVERS, SKEP, Comparison
from measuring import Result

Cells = Sequence[str]


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def milliseconds(seconds: float) -> str:
    return _number(seconds * 1000)


def megabytes(size: float) -> str:
    return f"{_number(size / 1e6)} MB"


def times(ratio: float) -> str:
    return f"{ratio:.0f}x" if ratio >= 20 else f"{ratio:.1f}x"


def rows(cells: Iterable[Cells]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in cells)


def table(headings: Cells, body: Iterable[Cells]) -> str:
    return rows([headings, ["---"] * len(headings), *body])


def _against(ratio: float, target: float) -> Cells:
    return f"**{times(ratio)}**", f"{target}x" + ("" if ratio >= target else ", missed")


def _ratios(comparison: Comparison) -> Iterator[Cells]:
    for workload, results in comparison.results.items():
        ours, java = results[SKEP], results[JAVA]
        others = [times(results[each].rate / java.rate) if each in results else "" for each in SERVERS[2:]]
        costs = (java.p50 / ours.p50, java.p99 / ours.p99, java.cpu_per_call / ours.cpu_per_call)
        yield workload.title, *_against(ours.rate / java.rate, workload.target), *map(times, costs), *others


def _footprints(comparison: Comparison) -> Iterator[Cells]:
    ours, java = comparison.footprints[SKEP], comparison.footprints.get(JAVA)
    for title, figure, shown, target in (
        ("Start to first answer", "start_seconds", lambda seconds: f"{milliseconds(seconds)} ms", 50),
        ("Memory when idle", "idle_bytes", megabytes, 10),
        ("Memory at its peak", "peak_bytes", megabytes, 5),
    ):
        own, theirs = getattr(ours, figure), getattr(java, figure, None)
        yield title, shown(own), *((shown(theirs), *_against(theirs / own, target)) if theirs else ("",) * 3)


def _beside_commits(comparison: Comparison) -> Iterator[Cells]:
    for workload, (result, commits) in comparison.beside_commits.items():
        share = result.rate / comparison.results[workload][SKEP].rate
        yield (
            workload.title,
            _number(commits),
            _number(result.rate),
            f"**{share:.0%}**",
            "50%" + ", missed" * (share < 0.5),
        )


def _figures(server: str, result: Result) -> Cells:
    spread = f"{_number(result.slowest)} to {_number(result.fastest)}" + ("" if result.steady else ", not yet steady")
    spread += "".join(f"; {count:,} got {status}" for status, count in sorted(result.refusals.items()))
    costs = (milliseconds(result.cpu_per_call), megabytes(result.peak_bytes)) if server != FLOOR else ("", "")
    return server, _number(result.rate), spread, milliseconds(result.p50), milliseconds(result.p99), *costs


def _details(comparison: Comparison) -> Iterator[Cells]:
    for workload, results in comparison.results.items():
        work = workload.title, str(comparison.clients[workload])
        for server in (each for each in SERVERS if each in results):
            yield *work, *_figures(server, results[server])
            work = "", ""


def tables(comparison: Comparison) -> Iterator[str]:
    if {SKEP, JAVA} <= set(comparison.footprints):
        yield table(["Work", "Calls/s", "Target", "p50", "p99", "CPU", *SERVERS[2:]], _ratios(comparison))
    if SKEP in comparison.footprints:
        yield table(["Footprint", "Skep", "Java", "Ratio", "Target"], _footprints(comparison))
        headings = ["Reads beside commits on another replica", "Commits/s", "Reads/s", "Of the quiet rate", "Target"]
        yield table(headings, _beside_commits(comparison))
    headings = ["Work", "Clients", "Server", "Calls/s", "Range", "p50, ms", "p99, ms", "CPU a call, ms", "Peak memory"]
    yield table(headings, _details(comparison))

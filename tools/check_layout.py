#!/usr/bin/env python3
"""Holds the source to the layout in docs/architecture.md. Usage: check_layout.py [ROOT]"""
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

# Each stage may include its own files, and those whose paths begin with one of these.
MAY_USE = {
    "proto": (),
    "core": ("proto/",),
    "decoder": ("proto/", "core/"),
    "symbolize": ("proto/", "core/"),
    "exporter": ("proto/", "core/", "symbolize/"),
    "library": ("proto/", "core/", "decoder/", "symbolize/", "exporter/"),
    "recorder": ("proto/", "core/", "exporter/perf_data/"),
    "tools": ("library/trace2prof.h", "recorder/recorder.h"),
}
MOST_FILES = 15

Include = tuple[Path, Path]


def read_includes(root: Path, sources: list[Path]) -> Iterator[Include]:
    for source in sources:
        for name in re.findall(r'^#\s*include "(.*)"', (root / source).read_text(), re.MULTILINE):
            for header in (source.parent / name, Path(name)):
                if (root / header).exists():  # else it is generated
                    yield source, (root / header).resolve().relative_to(root)
                    break


def find_trespasses(includes: list[Include]) -> Iterator[str]:
    for source, header in includes:
        stage = source.parts[0]
        if header.parts[0] != stage and not str(header).startswith(MAY_USE[stage]):
            yield f"{source} includes {header}, which {stage}/ may not use"
        elif header.parent == Path(stage) != source.parent:
            yield f"{source} includes {header}, the entry point of its own stage"


def find_circle(includes: list[Include], node_of: Callable[[Path], str]) -> Iterator[str]:
    users = defaultdict(set)
    for source, header in includes:
        if node_of(source) != node_of(header):
            users[node_of(header)].add(node_of(source))
    try:
        TopologicalSorter(users).prepare()
    except CycleError as error:
        yield "a circle of includes: " + " uses ".join(error.args[1])


def check_folders(sources: list[Path], manual: str) -> Iterator[str]:
    counts = Counter(source.parent for source in sources if source.suffix == ".c")
    for folder in sorted({source.parent for source in sources}):
        if counts[folder] > MOST_FILES:
            yield f"{folder}/ has {counts[folder]} source files; divide it by job"
        if f"`{folder}/`" not in manual:
            yield f"docs/architecture.md does not name the job of {folder}/"


def main() -> int:
    root = Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parent.parent).resolve()
    sources = sorted(
        path.relative_to(root) for stage in MAY_USE for path in (root / stage).rglob("*.[ch]")
    )
    includes = list(read_includes(root, sources))
    faults = [
        *find_trespasses(includes),
        *find_circle(includes, lambda path: f"{path.parent}/"),
        *find_circle(includes, lambda path: "/".join(path.parent.parts[:2]) + "/*"),
        *find_circle(includes, lambda path: str(path.with_suffix(""))),
        *check_folders(sources, (root / "docs/architecture.md").read_text()),
    ]
    print("\n".join(faults) or f"{len(sources)} files keep to the layout")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())

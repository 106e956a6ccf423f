"""Turn a fleet's recordings into one counts file, on Apache Spark.

Run it with spark-submit. Every executor must see the inputs and trace2prof at the same paths.
Arguments after -- go to `trace2prof export` for each recording, such as --symfs DIR.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from pyspark import SparkContext

# Counts, which are empty if there are none, and what to tell the user. Both are a task's result
# and nothing else records them, so a task that is run again counts once.
Sum = tuple[bytes, list[str]]

EXIT_NO_PROFILE = 1


class NoProfile(Exception):
    """trace2prof refused its input, and another attempt would not help."""


def export(tool: str, arguments: list[str], given: bytes = b"") -> tuple[bytes, str]:
    """Return the standard output and the warnings of `trace2prof export -f counts`."""
    done = subprocess.run([tool, "export", "-f", "counts", *arguments], input=given,
                          capture_output=True)
    said = done.stderr.decode(errors="replace").strip()
    if done.returncode == EXIT_NO_PROFILE:
        raise NoProfile(said)
    if done.returncode:
        raise RuntimeError(f"trace2prof ended with status {done.returncode}: {said}")
    return done.stdout, said


def decode(tool: str, options: list[str], path: str) -> Sum:
    with tempfile.NamedTemporaryFile() as stats:
        try:
            counts, said = export(tool, [path, "-j", "1", *options, "--stats", stats.name,
                                         "-o", "-"])
        except NoProfile as refusal:
            return b"", [f"skipped {path}: {refusal}"]
        if json.loads(Path(stats.name).read_bytes())["loss"]["cut_files"]:
            return b"", [f"skipped {path}: {said}"]
    return counts, [f"counted {path}: {said}"] if said else []


def merge(tool: str, sums: Iterable[Sum]) -> Sum:
    """Add up sums, of which only one is in memory at a time."""
    reports: list[str] = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for index, (counts, more_reports) in enumerate(sums):
            reports += more_reports
            if counts:
                (folder / str(index)).write_bytes(counts)
        if not any(folder.iterdir()):
            return b"", reports
        return export(tool, [name, "-o", "-"])[0], reports


def inputs_in(path: Path) -> Iterator[str]:
    """Open folders as trace2prof does, so that one bad file does not take its neighbours along."""
    if not holds_inputs(path):
        yield str(path.absolute())
        return
    for entry in sorted(path.iterdir()):
        if not entry.name.startswith(".") and not (entry.is_symlink() and holds_inputs(entry)):
            yield from inputs_in(entry)


def holds_inputs(path: Path) -> bool:
    return path.is_dir() and not any((path / mark).is_file() for mark in ("snapshot.ini", "data"))


def inputs_named(name: str) -> Iterator[str]:
    names = [name]
    if name.startswith("@"):
        text = Path(name[1:]).read_text(encoding="utf-8-sig", errors="surrogateescape")
        names = [line.strip() for line in text.split("\n")]
    for each in names:
        if each and not each.startswith("#"):
            yield from inputs_in(Path(each))


def sum_on_cluster(tool: str, options: list[str], paths: list[str], batch: int) -> Sum:
    with SparkContext(appName="trace2prof") as spark:
        tasks = max(-(-len(paths) // batch), min(len(paths), spark.defaultParallelism))
        total: Sum = (spark.parallelize(paths, tasks)
                      .map(partial(decode, tool, options))
                      .mapPartitions(lambda sums: [merge(tool, sums)])
                      .treeReduce(lambda a, b: merge(tool, (a, b)), depth=3))
    return total


def parse_arguments(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="+", metavar="INPUT",
                        help="a recording, counts, a folder of those, or @FILE for a list")
    parser.add_argument("-o", "--output", required=True, help="the counts, on this machine")
    parser.add_argument("--trace2prof", default="trace2prof", metavar="PATH")
    parser.add_argument("--batch", type=int, default=16, metavar="N",
                        help="the most recordings in one task (16)")
    end = words.index("--") if "--" in words else len(words)
    arguments = parser.parse_args(words[:end])
    arguments.options = words[end + 1:]
    if arguments.batch < 1:
        parser.error("--batch takes a number from 1 up")
    found = shutil.which(arguments.trace2prof)
    if not found:
        parser.error(f"{arguments.trace2prof} is not a program; name it with --trace2prof")
    arguments.trace2prof = str(Path(found).absolute())
    return arguments


def run(arguments: argparse.Namespace) -> None:
    tool = arguments.trace2prof
    paths = [path for name in arguments.inputs for path in inputs_named(name)]
    output = Path(arguments.output)
    if not paths:
        raise NoProfile("there are no inputs; name recordings, or a folder or a list of them")
    if output.exists() and any(output.resolve() == Path(path).resolve() for path in paths):
        raise NoProfile(f"{output} is an input and would be overwritten; choose another output")
    counts, reports = sum_on_cluster(tool, arguments.options, paths, arguments.batch)
    for report in sorted(reports):
        print(report.encode(errors="replace").decode(), file=sys.stderr)
    if not counts:
        raise NoProfile("every input was skipped; mend the causes above")
    export(tool, ["-", "-o", arguments.output], given=counts)


if __name__ == "__main__":
    try:
        run(parse_arguments(sys.argv[1:]))
    except (NoProfile, OSError) as error:
        sys.exit(str(error))

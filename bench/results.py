"""Reads the folder that `bench/compare --raw` leaves, which has a file PART-RANKS.json for each run."""
import json
from pathlib import Path

OPS = ["allReduce", "reduce", "broadcast", "allGather", "reduceScatter", "allToAll", "sendReceive"]
MIB = 1 << 20


def size(count: int) -> str:
    for unit, name in (MIB, "MiB"), (1024, "KiB"), (1, "B"):
        if count % unit == 0:
            return f"{count // unit} {name}"


class Results:
    def __init__(self, folder: str):
        self.runs: dict[tuple[str, int], list[dict]] = {}
        self.errors: list[str] = []
        for file in sorted(Path(folder).glob("*-[0-9]*.json")):
            part, ranks = file.stem.rsplit("-", 1)
            figures = self.runs[part, int(ranks)] = []
            for line in file.read_text(errors="replace").splitlines():
                if line.startswith("{") and line.endswith("}"):  # NCCL logs to standard output
                    record = json.loads(line)
                    figures += record.get("results", [record])
                    if record.get("ok") is False:
                        self.errors.append(f"{file.stem}: {record['message']}")
        if not self.runs:
            raise SystemExit(f"{folder} has no results. Give the folder of `bench/compare --raw`.")
        self.ranks = sorted({ranks for _, ranks in self.runs})
        gpu = Path(folder, "gpu.txt")
        self.gpu = gpu.read_text().strip() if gpu.exists() else ""

    def ran(self, part: str) -> bool:
        return any(name == part for name, _ in self.runs)

    def values(self, part: str, ranks: int, key: str, **where) -> list[float]:
        """The values of a key, in the figures that have it and match."""
        return [figure[key] for figure in self.runs.get((part, ranks), [])
                if key in figure and where.items() <= figure.items()]

    def times(self, part: str, ranks: int, memory: str = "ordinary") -> dict[tuple[str, str, int], float]:
        """The microseconds of a call, by operation, type and bytes."""
        return {(figure.get("op") or figure["name"], figure["type"], figure["bytes"]): figure.get("us") or figure["value"]
                for figure in self.runs.get((part, ranks), [])
                if figure.get("type") and figure.get("memory", memory) == memory}

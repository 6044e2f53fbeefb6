"""How each command's time and memory grow with a model's ops and outputs, and how soon it stops."""

import argparse
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from bench.report import Row, hardware, print_table

TYPE = "tensor<fp32, [1, 8]>"


def chain(ops: int) -> Iterator[str]:
    """Each op reads the one before."""
    for i in range(1, ops):
        step = ("tanh(x = v{})", "add(x = v{}, y = v0)", "softmax(x = v{})")[i % 3]
        yield f"{TYPE} v{i} = {step.format(i - 1)};"
    yield f"{TYPE} y = identity(x = v{ops - 1});"


def fan(ops: int) -> Iterator[str]:
    """Half the ops read the input, and all their results wait to be summed, every second first."""
    half = ops // 2
    yield from (f"{TYPE} w{i} = tanh(x = v0);" for i in range(half))
    for count, i in enumerate([*range(0, half, 2), *range(1, half, 2)], 1):
        name = "y" if count == half else f"v{count}"
        yield f"{TYPE} {name} = add(x = v{count - 1}, y = w{i});"


def layers(ops: int) -> Iterator[str]:
    """Linear layers, each with a constant and an activation."""
    count = ops // 3
    for i in range(1, count + 1):
        weight = np.roll(np.eye(8), i, 0) + i % 5 / 64
        yield f"tensor<fp32, [8, 8]> w{i} = const()[val = tensor<fp32, [8, 8]>({weight.tolist()})];"
        yield f"{TYPE} z{i} = linear(x = v{i - 1}, weight = w{i});"
        yield f"{TYPE} {'y' if i == count else f'v{i}'} = tanh(x = z{i});"


def outputs(ops: int) -> Iterator[str]:
    """Each op gives an output of the model."""
    yield from (f"{TYPE} y{i} = add(x = v0, y = fp32({i}));" for i in range(ops))


GRAPHS: dict[str, Callable[[int], Iterator[str]]] = {
    graph.__name__: graph for graph in (chain, fan, layers, outputs)
}
# In an order in which each finds the files that it reads.
COMMANDS = {
    "fix": "fix model.mil -o model.mlpackage --force",
    "inspect": "inspect model.mlpackage",
    "run": "run model.mlpackage --data x.npy -o out.npz --force --threads 1",
    "check": "check model.mlpackage --data x.npy --fail-on never --threads 1",
    "calibrate": "calibrate model.mlpackage --data x.npy -o stats --force --threads 1",
    "quantize": "quantize model.mlpackage --data x.npy -o int8.mlpackage --force --threads 1",
    "compress": "compress model.mlpackage --fp16 --palettize 4 -o c.mlpackage --force --threads 1",
    "compare": "compare model.mlpackage int8.mlpackage --data x.npy --html c --force --threads 1",
    "bench": "bench model.mlpackage --runs 5 --profile --threads 1",
    "prepare": "prepare model.mlpackage --threads 1",
}


def write_model(folder: Path, graph: str, ops: int) -> None:
    results = ", ".join(f"y{i}" for i in range(ops)) if graph == "outputs" else "y"
    with (folder / "model.mil").open("w") as file:
        file.write(f"program(1.3) {{ func main<ios18>({TYPE} v0) {{\n")
        file.writelines(line + "\n" for line in GRAPHS[graph](ops))
        file.write(f"}} -> ({results}); }}\n")
    np.save(folder / "x.npy", np.linspace(-1, 1, 8)[None])


def start(command: str, folder: Path) -> subprocess.Popen[bytes]:
    arguments = ["russet", *COMMANDS[command].split()]
    cache = {"RUSSET_CACHE_DIR": str(folder / "cache"), "RUSSET_CACHE_SIZE": "1G"}
    return subprocess.Popen(
        arguments, cwd=folder, env=os.environ | cache, stdout=subprocess.DEVNULL
    )


def measure(command: str, folder: Path) -> tuple[float, float]:
    """The command's CPU seconds and peak MiB."""
    with start(command, folder) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise RuntimeError(f"russet {command} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def time_to_stop(command: str, folder: Path, after: float) -> float:
    with start(command, folder) as process:
        time.sleep(after)
        sent = time.perf_counter()
        process.send_signal(signal.SIGINT)
    return time.perf_counter() - sent


def rows(graph: str, ops: int, repeats: int, interrupts: int) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        folders = Path(small), Path(large)
        write_model(folders[0], graph, ops // 10)
        write_model(folders[1], graph, ops)
        for command in COMMANDS:
            costs = [[measure(command, folder) for folder in folders] for _ in range(repeats)]
            (seconds, memory), (more_seconds, more_memory) = np.median(costs, axis=0)
            moments = np.linspace(0, more_seconds, interrupts + 2)[1:-1]
            waits = [time_to_stop(command, folders[1], moment) for moment in moments]
            yield {
                "Command": command,
                "CPU seconds": f"{seconds:.3f}, {more_seconds:.2f}",
                "Time ratio": f"{more_seconds / seconds:.1f}",
                "Peak MiB": f"{memory:.0f}, {more_memory:.0f}",
                "Longest wait after Ctrl-C": f"{max(waits):.2f} s" if waits else "",
            }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ops", type=int, default=20_000, help="is compared with a tenth as many")
    parser.add_argument("--only", nargs="*", choices=GRAPHS, default=GRAPHS)
    parser.add_argument("--repeats", type=int, default=5, help="of which the median is taken")
    parser.add_argument("--interrupts", type=int, default=8, help="spread over a command's run")
    options = parser.parse_args()
    # A shell's background job ignores Ctrl-C, and so would the commands.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    print(hardware())
    for graph in options.only:
        title = f"{graph}, with {options.ops // 10:,} and {options.ops:,} ops"
        print_table(title, rows(graph, options.ops, options.repeats, options.interrupts))


if __name__ == "__main__":
    main()

"""Runs the distributed tests that PyTorch ships, with every rank on GPU 0.

The tests are PyTorch's own, and unchanged. This runner tells them
that there are enough GPUs, turns every device number into 0, and forks the ranks from one process
that has imported PyTorch, since importing takes longer than most tests.

It prints a line for each test and then the totals. A test's output is kept only if it fails.
"""
import argparse
import collections
import importlib.util
import multiprocessing
import os
import re
import signal
import sys
import time
import types
import unittest
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("logs", type=Path, help="a folder for the output of failed tests")
parser.add_argument("--only", default="", help="a regular expression that a test's name must contain")
parser.add_argument("--ranks", type=int, default=2)
parser.add_argument("--jobs", type=int, default=6, help="tests that run side by side")
parser.add_argument("--each", type=float, default=120, help="seconds after which a test has failed")
parser.add_argument("--seconds", type=float, default=float("inf"), help="leave what has not ended by then")
parser.add_argument("--backend", default="nccl")
options = parser.parse_args()
deadline = time.monotonic() + options.seconds

# Asking NVML for GPUs leaves the driver unstarted, so that the process can still fork.
os.environ.update(BACKEND=options.backend, WORLD_SIZE=str(options.ranks), PYTORCH_NVML_BASED_CUDA_CHECK="1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("TORCH_DISABLE_ADDR2LINE", "1")  # or each expected exception takes many seconds
if not importlib.util.find_spec("expecttest"):
    # PyTorch's base class comes from there, and these tests use nothing of it.
    sys.modules["expecttest"] = types.ModuleType("expecttest")
    vars(sys.modules["expecttest"]).update(TestCase=unittest.TestCase, ACCEPT=False)

import torch  # noqa: E402
import torch._dynamo  # noqa: E402


def on_gpu_0(device):
    if isinstance(device, int) and not isinstance(device, bool):
        return min(device, 0)
    if isinstance(device, (str, torch.device)) and str(device).startswith("cuda:"):
        return torch.device("cuda", 0)
    if isinstance(device, dict):
        return {key: str(on_gpu_0(value)) for key, value in device.items()}
    return [on_gpu_0(each) for each in device] if isinstance(device, list) else device


def remapped(function, position, *keywords):
    def call(*args, **kwargs):
        args = [on_gpu_0(value) if at == position else value for at, value in enumerate(args)]
        return function(*args, **{key: on_gpu_0(value) if key in keywords else value for key, value in kwargs.items()})

    return call


class TensorsOnGpu0(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, function, _, args=(), kwargs=None):
        position = 1 if function in (torch.Tensor.to, torch.Tensor.cuda) else None
        return remapped(function, position, "device", "device_ids")(*args, **kwargs or {})


def device_count(real=torch.cuda.device_count):
    asks_for_a_test = "torch/testing" in sys._getframe(1).f_code.co_filename
    return max(4, options.ranks) if asks_for_a_test and real() else real()


torch.cuda.device_count = device_count
for owner, name, position, *keywords in [
    (torch, "load", None, "map_location"),
    (torch.cuda, "set_device", 0, "device"),
    (torch.cuda, "synchronize", 0, "device"),
    (torch.cuda, "current_stream", 0, "device"),
    (torch.accelerator, "set_device_index", 0),
    (torch.cuda.device, "__init__", 1, "device"),
    (torch.nn.parallel.DistributedDataParallel, "__init__", 2, "device_ids", "output_device"),
    (torch.distributed, "init_process_group", None, "device_id"),
    (torch.distributed, "barrier", None, "device_ids"),
]:
    setattr(owner, name, remapped(getattr(owner, name), position, *keywords))

from torch.testing._internal.common_distributed import TEST_SKIPS, cleanup_temp_dir, initialize_temp_directories  # noqa: E402
from torch.testing._internal.distributed.distributed_test import DistributedTest, TestDistBackend  # noqa: E402

torch.backends.cuda.matmul.allow_tf32 = False
forking = multiprocessing.get_context("fork")


class Suite(TestDistBackend, DistributedTest._DistTestBase):
    pass


def run_rank(*args):
    with TensorsOnGpu0():
        Suite._run(*args)


def run_test(name, verdict):
    """Starts and judges the ranks as PyTorch's harness does. That starts the driver, and so cannot fork."""
    os.setsid()
    log = os.open(options.logs / f"{name}.log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    os.dup2(log, 1), os.dup2(log, 2)
    initialize_temp_directories()
    os.environ["MASTER_ADDR"] = "127.0.0.1"
    store = os.path.join(os.environ["TEMP_DIR"], "store")
    pipes = [forking.Pipe() for _ in range(options.ranks)]
    ranks = [forking.Process(target=run_rank, args=(rank, name, store, pipe[1])) for rank, pipe in enumerate(pipes)]
    for each in ranks:
        each.start()
    while None in (codes := [each.exitcode for each in ranks]) and Suite.TEST_ERROR_EXIT_CODE not in codes:
        time.sleep(0.02)
    cleanup_temp_dir()
    skips = {skip.exit_code: skip.message for skip in TEST_SKIPS.values()}
    # PyTorch expects the ranks of that one test to be taken down.
    ended_well = not any(codes) or name == "test_ddp_has_finalized"
    if Suite.TEST_ERROR_EXIT_CODE not in codes and ended_well:
        verdict.send(("passed", ""))
    else:
        verdict.send(("skipped", skips[codes[0]]) if set(codes) <= set(skips) else ("failed", f"exit codes {codes}"))


def main():
    options.logs.mkdir(parents=True, exist_ok=True)
    waiting = [name for name in unittest.TestLoader().getTestCaseNames(Suite) if re.search(options.only, name)]
    running, totals = {}, collections.Counter()

    def note(name, outcome, detail):
        totals[outcome] += 1
        print(outcome, name, " ".join(detail.split()), flush=True)

    while running or waiting:
        late = time.monotonic() > deadline
        while waiting and (late or len(running) < options.jobs):
            name = waiting.pop(0)
            test = getattr(Suite, name)
            if getattr(test, "__unittest_skip__", False):
                note(name, "skipped", test.__unittest_skip_why__)
            elif late:
                note(name, "unfinished", "")
            else:
                ours, theirs = forking.Pipe()
                process = forking.Process(target=run_test, args=(name, theirs))
                process.start()
                running[name] = process, ours, time.monotonic()
        time.sleep(0.02)
        for name, (process, verdict, began) in list(running.items()):
            took = time.monotonic() - began
            if verdict.poll() or took > options.each or late:
                try:
                    outcome, detail = verdict.recv() if verdict.poll() else ("unfinished" if late else "failed", "out of time")
                except EOFError:
                    outcome, detail = "failed", "its harness died"
                note(name, outcome, detail or f"{took:.1f} s")
                try:
                    os.killpg(process.pid, signal.SIGKILL)
                except ProcessLookupError:
                    process.kill()
                process.join()
                del running[name]
                if outcome in ("passed", "skipped"):
                    (options.logs / f"{name}.log").unlink()
    print(f"PyTorch {torch.__version__}:", ", ".join(f"{count} {outcome}" for outcome, count in sorted(totals.items())))
    return 0 if totals["passed"] and not totals["failed"] and not totals["unfinished"] else 1


sys.exit(main())

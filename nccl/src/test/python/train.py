"""Trains with DDP and both kinds of FSDP, and holds the weights to those of one process.

    torchrun --nproc-per-node 4 train.py
    train.py --kill 1      as one rank of several; that rank is killed in mid-training

It is an ordinary PyTorch program, and knows nothing of Muster.
"""
import argparse
import os
import signal

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.fsdp import FullyShardedDataParallel, fully_shard

STEPS, BATCH, WIDTH = 20, 64, 512
TOLERANCE = 1e-5

parser = argparse.ArgumentParser()
parser.add_argument("--kill", type=int)
victim = parser.parse_args().kill
rank, ranks = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
device = torch.device("cuda", rank % torch.cuda.device_count())
torch.cuda.set_device(device)


def new_model():
    torch.manual_seed(0)
    layers = [nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH), nn.Tanh(), nn.Linear(WIDTH, 10)]
    return nn.Sequential(*layers).to(device)


def train(model, rows):
    data = torch.Generator().manual_seed(1)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    for step in range(STEPS):
        inputs = torch.randn(BATCH, WIDTH, generator=data)[rows].to(device)
        labels = inputs[:, :10].argmax(1)
        if rank == victim and step == STEPS // 2:
            os.kill(os.getpid(), signal.SIGKILL)
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(inputs), labels)
        loss.backward()
        optimizer.step()
        # Under TORCH_NCCL_BLOCKING_WAIT, PyTorch looks for errors only in a collective that is waited for.
        dist.all_reduce(loss := loss.detach(), async_op=True).wait()
        loss.item()
    return model


def distance(weights, others):
    return max((a - b).abs().max().item() for a, b in zip(weights, others, strict=True))


def check(name, weights):
    off = distance(weights, alone)
    assert off < TOLERANCE, f"{name} on rank {rank} is off by {off}"
    if rank == 0:
        print(f"{name} on {ranks} processes: off by {off:.1e}, and training moved a weight by {moved:.1e}", flush=True)


dist.init_process_group("nccl", device_id=device)
share = slice(rank, None, ranks)
ddp = train(nn.parallel.DistributedDataParallel(new_model()), share)
assert victim is None, "the death went unnoticed"

alone = list(train(new_model(), slice(None)).parameters())
moved = distance(alone, new_model().parameters())
assert moved > 100 * TOLERANCE
check("DDP", ddp.parameters())

fsdp = train(FullyShardedDataParallel(new_model(), device_id=device), share)
with FullyShardedDataParallel.summon_full_params(fsdp):
    check("FSDP", fsdp.parameters())

sharded = new_model()
for layer in sharded[::2]:
    fully_shard(layer)
fully_shard(sharded)
check("fully_shard", [weight.full_tensor() for weight in train(sharded, share).parameters()])
dist.destroy_process_group()

"""Captures PyTorch's collectives in a CUDA graph and replays it, with every rank on GPU 0. Start it with torchrun."""
import torch
import torch.distributed as dist

torch.cuda.set_device(0)
dist.init_process_group("nccl")
rank, ranks = dist.get_rank(), dist.get_world_size()
given = torch.zeros(1 << 20, device="cuda")
gathered = torch.empty(ranks << 20, device="cuda")


def step():
    total = given + rank
    dist.all_reduce(total)
    dist.all_gather_into_tensor(gathered, total)


step()
torch.cuda.synchronize()
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    step()
for value in range(1, 21):
    given.fill_(value)
    graph.replay()
    assert (gathered == ranks * value + sum(range(ranks))).all(), f"replay {value} is wrong"
del graph
dist.destroy_process_group()
print("20 replays were right")

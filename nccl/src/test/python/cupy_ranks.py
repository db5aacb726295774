"""CuPy's NCCL communicator: two ranks in two processes, and then two on one thread."""
import multiprocessing

import cupy
from cupy.cuda import nccl

RANKS, COUNT = 2, 1 << 20


def values(rank):
    return cupy.arange(COUNT, dtype=cupy.float32) + rank


def device(rank):
    return rank % cupy.cuda.runtime.getDeviceCount()


def all_reduce(comm, data, stream):
    comm.allReduce(data.data.ptr, data.data.ptr, COUNT, nccl.NCCL_FLOAT32, nccl.NCCL_SUM, stream.ptr)


def process(unique_id, rank):
    cupy.cuda.Device(device(rank)).use()
    comm = nccl.NcclCommunicator(RANKS, unique_id, rank)
    stream, peer = cupy.cuda.Stream.null, 1 - rank
    assert (comm.rank_id(), comm.size(), comm.device_id()) == (rank, RANKS, device(rank))
    data, received, gathered = values(rank), values(0), cupy.empty(RANKS * COUNT, cupy.float32)
    comm.allGather(data.data.ptr, gathered.data.ptr, COUNT, nccl.NCCL_FLOAT32, stream.ptr)
    nccl.groupStart()
    comm.send(data.data.ptr, COUNT, nccl.NCCL_FLOAT32, peer, stream.ptr)
    comm.recv(received.data.ptr, COUNT, nccl.NCCL_FLOAT32, peer, stream.ptr)
    nccl.groupEnd()
    all_reduce(comm, data, stream)
    assert (gathered == cupy.concatenate([values(0), values(1)])).all()
    assert (received == values(peer)).all()
    assert (data == values(0) + values(1)).all()
    comm.check_async_error()
    comm.destroy()


def one_thread():
    comms = nccl.NcclCommunicator.initAll([0] * RANKS)
    data = [values(rank) for rank in range(RANKS)]
    streams = [cupy.cuda.Stream() for _ in comms]
    nccl.groupStart()
    for each in zip(comms, data, streams):
        all_reduce(*each)
    nccl.groupEnd()
    assert all((each == values(0) + values(1)).all() for each in data)


if __name__ == "__main__":
    spawn, unique_id = multiprocessing.get_context("spawn"), nccl.get_unique_id()
    processes = [spawn.Process(target=process, args=(unique_id, rank)) for rank in range(RANKS)]
    for each in processes:
        each.start()
    for each in processes:
        each.join()
        assert each.exitcode == 0
    one_thread()
    print(f"CuPy {cupy.__version__}: right in processes and on one thread")

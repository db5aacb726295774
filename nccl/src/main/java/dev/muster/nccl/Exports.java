package dev.muster.nccl;

import static dev.muster.nccl.Errors.SUCCESS;

import dev.muster.Communicator;
import dev.muster.DataType;
import dev.muster.MusterException;
import dev.muster.Transfer;
import dev.muster.nccl.Reductions.Reduction;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * The methods that the C library calls, with pointers as numbers. Each gives an NCCL result, or
 * throws, and then the library calls {@link #failed}.
 */
final class Exports {
  /** By NCCL's numbers. */
  private static final List<DataType> TYPES =
      List.of(
          DataType.INT8,
          DataType.UINT8,
          DataType.INT32,
          DataType.UINT32,
          DataType.INT64,
          DataType.UINT64,
          DataType.FLOAT16,
          DataType.FLOAT32,
          DataType.FLOAT64,
          DataType.BFLOAT16,
          DataType.FLOAT8_E4M3,
          DataType.FLOAT8_E5M2);

  /** These take effect at once, so their errors leave an open group as it is. */
  private static final Set<String> NEVER_GROUPED =
      Set.of(
          "ncclGetUniqueId",
          "ncclCommCount",
          "ncclCommCuDevice",
          "ncclCommUserRank",
          "ncclCommGetAsyncError",
          "ncclMemAlloc",
          "ncclMemFree",
          "ncclCommRegister",
          "ncclCommDeregister",
          "ncclCommWindowDeregister",
          "ncclRedOpCreatePreMulSum",
          "ncclRedOpDestroy");

  private Exports() {}

  static int failed(long name, Throwable thrown) {
    String call = Pointers.getString(name);
    MusterException error = Errors.of(thrown);
    if (!NEVER_GROUPED.contains(call)) {
      NcclGroup.fail(error);
    }
    NcclLibrary.openLog().ifPresent(log -> log.failed(call, String.valueOf(error.getMessage())));
    return Errors.record(error);
  }

  static int lastError(long comm, long text) {
    Optional<String> own = Comm.find(comm).flatMap(Comm::error).map(Throwable::getMessage);
    Pointers.putLong(text, Errors.lend(own.orElse(Errors.last())));
    return SUCCESS;
  }

  static int leave() {
    Comm.leaveAll();
    return SUCCESS;
  }

  @SuppressWarnings("DoNotCallSuggester") // Only C calls it.
  static int deviceApi(long name) {
    throw Errors.usage(
        Pointers.getString(name) + " is part of NCCL's device-side API, which Muster does not have",
        "Use the host API, or NVIDIA's library.");
  }

  static int ncclGetUniqueId(long id) {
    Pointers.putBytes(Pointers.require(id, "the id's place"), NcclLibrary.get().newId().bytes());
    return SUCCESS;
  }

  static int ncclCommInitAll(long comms, int ranks, long devices) {
    return Lifecycle.initAll(comms, ranks, devices);
  }

  static int ncclCommInitRank(long comm, int ranks, long id, int rank) {
    return Lifecycle.init(comm, ranks, id, 1, rank, 0);
  }

  static int ncclCommInitRankConfig(long comm, int ranks, long id, int rank, long config) {
    return Lifecycle.init(comm, ranks, id, 1, rank, config);
  }

  static int ncclCommInitRankScalable(
      long comm, int ranks, int rank, int count, long ids, long config) {
    return Lifecycle.init(
        comm, ranks, Pointers.require(ids, "the list of ids"), count, rank, config);
  }

  static int ncclCommSplit(long comm, int colour, int key, long child, long config) {
    return Lifecycle.split(Comm.of(comm), colour, key, child, config);
  }

  static int ncclCommShrink(
      long comm, long excluded, int count, long child, long config, int flags) {
    return Lifecycle.shrink(Comm.of(comm), excluded, count, child, config, flags);
  }

  static int ncclCommFinalize(long comm) {
    return comm == 0 ? SUCCESS : Lifecycle.finish(Comm.of(comm));
  }

  static int ncclCommRevoke(long comm, int flags) {
    return comm == 0 ? SUCCESS : Lifecycle.revoke(Comm.of(comm), flags);
  }

  static int ncclCommDestroy(long comm) {
    return comm == 0 ? SUCCESS : Lifecycle.destroy(Comm.of(comm));
  }

  static int ncclCommAbort(long comm) {
    if (comm != 0) {
      Comm.of(comm).abort();
    }
    return SUCCESS;
  }

  static int ncclCommCount(long comm, long count) {
    return answer(count, Comm.of(comm).ready().size());
  }

  static int ncclCommCuDevice(long comm, long device) {
    return answer(device, Comm.of(comm).ready().device().orElse(-1));
  }

  static int ncclCommUserRank(long comm, long rank) {
    return answer(rank, Comm.of(comm).ready().rank());
  }

  static int ncclCommGetAsyncError(long handle, long state) {
    Comm comm = Comm.of(handle);
    return answer(
        state,
        comm.isBusy() ? Errors.IN_PROGRESS : comm.error().map(Errors::record).orElse(SUCCESS));
  }

  static int ncclMemAlloc(long place, long bytes) {
    Pointers.require(place, "the address's place");
    Pointers.putLong(place, bytes == 0 ? 0 : NcclLibrary.get().devices().allocate(bytes));
    return SUCCESS;
  }

  static int ncclMemFree(long address) {
    if (address != 0) {
      NcclLibrary.get().devices().free(address);
    }
    return SUCCESS;
  }

  /** Peers take no part in this call, and so cannot map the memory. */
  static int ncclCommRegister(long comm, long address, long bytes, long place) {
    Registered registered = Comm.of(comm).registered();
    Pointers.putLong(Pointers.require(place, "the handle's place"), registered.addHint());
    return SUCCESS;
  }

  static int ncclCommDeregister(long comm, long handle) {
    Comm.of(comm).registered().remove(handle);
    return SUCCESS;
  }

  static int ncclCommWindowRegister(long handle, long address, long bytes, long window, int flags) {
    Comm comm = Comm.of(handle);
    Communicator rank = comm.open();
    Pointers.putLong(Pointers.require(window, "the window's place"), 0);
    return NcclGroup.waiting(
        comm,
        comm.config().blocking(),
        () -> Pointers.putLong(window, comm.registered().addWindow(rank, address, bytes)));
  }

  static int ncclCommWindowDeregister(long comm, long window) {
    return ncclCommDeregister(comm, window);
  }

  static int ncclRedOpCreatePreMulSum(long op, long factor, int type, int residence, long comm) {
    Reductions reductions = Comm.of(comm).reductions();
    Pointers.require(op, "the reduction's place");
    return answer(
        op, reductions.create(Pointers.require(factor, "the scalar"), type(type), residence));
  }

  static int ncclRedOpDestroy(int op, long comm) {
    Comm.of(comm).reductions().destroy(op);
    return SUCCESS;
  }

  static int ncclGroupStart() {
    NcclGroup.start();
    return SUCCESS;
  }

  static int ncclGroupEnd() {
    return NcclGroup.end();
  }

  static int ncclGroupSimulateEnd(long info) {
    NcclGroup.fail(
        Errors.usage(
            "Muster cannot estimate a group's time, and has dropped its calls",
            "Make them again, and time them."));
    return NcclGroup.end();
  }

  static int ncclAllReduce(
      long send, long receive, long count, int typeCode, int op, long handle, long stream) {
    Comm comm = Comm.of(handle);
    DataType type = type(typeCode);
    Reduction by = comm.reductions().get(op, type);
    return NcclGroup.collective(
        comm, count, rank -> by.allReduce(rank, send, receive, count, type, stream));
  }

  static int ncclReduce(
      long send,
      long receive,
      long count,
      int typeCode,
      int op,
      int root,
      long handle,
      long stream) {
    Comm comm = withRank(handle, "root", root);
    DataType type = type(typeCode);
    Reduction by = comm.reductions().get(op, type);
    return NcclGroup.collective(
        comm, count, rank -> by.reduce(rank, send, receive, count, type, root, stream));
  }

  static int ncclReduceScatter(
      long send, long receive, long count, int typeCode, int op, long handle, long stream) {
    Comm comm = Comm.of(handle);
    DataType type = type(typeCode);
    Reduction by = comm.reductions().get(op, type);
    return NcclGroup.collective(
        comm, count, rank -> by.reduceScatter(rank, send, receive, count, type, stream));
  }

  static int ncclBroadcast(
      long send, long receive, long count, int typeCode, int root, long handle, long stream) {
    Comm comm = withRank(handle, "root", root);
    DataType type = type(typeCode);
    return NcclGroup.collective(
        comm, count, rank -> rank.broadcast(send, receive, count, type, root, stream));
  }

  static int ncclBcast(long data, long count, int type, int root, long comm, long stream) {
    return ncclBroadcast(data, data, count, type, root, comm, stream);
  }

  static int ncclAllGather(
      long send, long receive, long count, int typeCode, long handle, long stream) {
    Comm comm = Comm.of(handle);
    DataType type = type(typeCode);
    return NcclGroup.collective(
        comm, count, rank -> rank.allGather(send, receive, count, type, stream));
  }

  static int ncclAlltoAll(
      long send, long receive, long count, int typeCode, long handle, long stream) {
    Comm comm = Comm.of(handle);
    DataType type = type(typeCode);
    return NcclGroup.collective(
        comm, count, rank -> rank.allToAll(send, receive, count, type, stream));
  }

  static int ncclGather(
      long send, long receive, long count, int typeCode, int root, long handle, long stream) {
    Comm comm = withRank(handle, "root", root);
    DataType type = type(typeCode);
    return NcclGroup.collective(
        comm, count, rank -> rank.gather(send, receive, count, type, root, stream));
  }

  static int ncclScatter(
      long send, long receive, long count, int typeCode, int root, long handle, long stream) {
    Comm comm = withRank(handle, "root", root);
    DataType type = type(typeCode);
    return NcclGroup.collective(
        comm, count, rank -> rank.scatter(send, receive, count, type, root, stream));
  }

  static int ncclSend(long data, long count, int type, int peer, long handle, long stream) {
    Comm comm = withRank(handle, "peer", peer);
    return NcclGroup.transfer(comm, Transfer.send(data, count, type(type), peer), stream);
  }

  static int ncclRecv(long data, long count, int type, int peer, long handle, long stream) {
    Comm comm = withRank(handle, "peer", peer);
    return NcclGroup.transfer(comm, Transfer.receive(data, count, type(type), peer), stream);
  }

  private static int answer(long place, int value) {
    Pointers.putInt(Pointers.require(place, "the answer's place"), value);
    return SUCCESS;
  }

  private static DataType type(int code) {
    if (code < 0 || code >= TYPES.size()) {
      throw Errors.argument("there is no data type " + code, "Pass an ncclDataType_t.");
    }
    return TYPES.get(code);
  }

  /** In a group, the call itself must give this error, and not only the group's end. */
  private static Comm withRank(long handle, String role, int given) {
    Comm comm = Comm.of(handle);
    Communicator rank = comm.open();
    if (given < 0 || given >= rank.size()) {
      throw Errors.argument(
          "the " + role + " is rank " + given, "Pass a rank from 0 to " + (rank.size() - 1) + ".");
    }
    return comm;
  }
}

/*
 * The calls that Java answers, in dev.muster.nccl.Exports.
 *
 * CALL(name, its result once the process is exiting, JNI argument types, parameters, arguments...)
 */
CALL(ncclGetUniqueId, ncclInvalidUsage, "J", (ncclUniqueId *id), id)
CALL(ncclCommInitAll, ncclInvalidUsage, "JIJ", (ncclComm_t *comms, int count, const int *devices),
     comms, count, devices)
CALL(ncclCommInitRank, ncclInvalidUsage, "JIJI",
     (ncclComm_t *comm, int ranks, ncclUniqueId id, int rank), comm, ranks, &id, rank)
CALL(ncclCommInitRankConfig, ncclInvalidUsage, "JIJIJ",
     (ncclComm_t *comm, int ranks, ncclUniqueId id, int rank, ncclConfig_t *config),
     comm, ranks, &id, rank, config)
CALL(ncclCommInitRankScalable, ncclInvalidUsage, "JIIIJJ",
     (ncclComm_t *comm, int ranks, int rank, int count, ncclUniqueId *ids, ncclConfig_t *config),
     comm, ranks, rank, count, ids, config)
CALL(ncclCommSplit, ncclInvalidUsage, "JIIJJ",
     (ncclComm_t comm, int colour, int key, ncclComm_t *child, ncclConfig_t *config),
     comm, colour, key, child, config)
CALL(ncclCommShrink, ncclInvalidUsage, "JJIJJI",
     (ncclComm_t comm, int *excluded, int count, ncclComm_t *child, ncclConfig_t *config, int flags),
     comm, excluded, count, child, config, flags)
CALL(ncclCommFinalize, ncclSuccess, "J", (ncclComm_t comm), comm)
CALL(ncclCommRevoke, ncclSuccess, "JI", (ncclComm_t comm, int flags), comm, flags)
CALL(ncclCommDestroy, ncclSuccess, "J", (ncclComm_t comm), comm)
CALL(ncclCommAbort, ncclSuccess, "J", (ncclComm_t comm), comm)

CALL(ncclCommCount, ncclInvalidUsage, "JJ", (ncclComm_t comm, int *count), comm, count)
CALL(ncclCommCuDevice, ncclInvalidUsage, "JJ", (ncclComm_t comm, int *device), comm, device)
CALL(ncclCommUserRank, ncclInvalidUsage, "JJ", (ncclComm_t comm, int *rank), comm, rank)
CALL(ncclCommGetAsyncError, (*state = ncclSuccess), "JJ", (ncclComm_t comm, ncclResult_t *state),
     comm, state)

CALL(ncclMemAlloc, ncclInvalidUsage, "JJ", (void **address, size_t bytes), address, bytes)
CALL(ncclMemFree, ncclSuccess, "J", (void *address), address)
CALL(ncclCommRegister, ncclInvalidUsage, "JJJJ",
     (ncclComm_t comm, void *address, size_t bytes, void **handle), comm, address, bytes, handle)
CALL(ncclCommDeregister, ncclSuccess, "JJ", (ncclComm_t comm, void *handle), comm, handle)
CALL(ncclCommWindowRegister, ncclInvalidUsage, "JJJJI",
     (ncclComm_t comm, void *address, size_t bytes, ncclWindow_t *window, int flags),
     comm, address, bytes, window, flags)
CALL(ncclCommWindowDeregister, ncclSuccess, "JJ", (ncclComm_t comm, ncclWindow_t window),
     comm, window)

CALL(ncclRedOpCreatePreMulSum, ncclInvalidUsage, "JJIIJ",
     (ncclRedOp_t *op, void *factor, ncclDataType_t type, ncclScalarResidence_t residence,
      ncclComm_t comm),
     op, factor, type, residence, comm)
CALL(ncclRedOpDestroy, ncclSuccess, "IJ", (ncclRedOp_t op, ncclComm_t comm), op, comm)

CALL(ncclGroupStart, ncclSuccess, "", (void))
CALL(ncclGroupEnd, ncclSuccess, "", (void))
CALL(ncclGroupSimulateEnd, ncclInvalidUsage, "J", (void *info), info)

CALL(ncclAllReduce, ncclInvalidUsage, "JJJIIJJ",
     (const void *send, void *receive, size_t count, ncclDataType_t type, ncclRedOp_t op,
      ncclComm_t comm, cudaStream_t stream),
     send, receive, count, type, op, comm, stream)
CALL(ncclReduce, ncclInvalidUsage, "JJJIIIJJ",
     (const void *send, void *receive, size_t count, ncclDataType_t type, ncclRedOp_t op, int root,
      ncclComm_t comm, cudaStream_t stream),
     send, receive, count, type, op, root, comm, stream)
CALL(ncclReduceScatter, ncclInvalidUsage, "JJJIIJJ",
     (const void *send, void *receive, size_t count, ncclDataType_t type, ncclRedOp_t op,
      ncclComm_t comm, cudaStream_t stream),
     send, receive, count, type, op, comm, stream)
CALL(ncclBroadcast, ncclInvalidUsage, "JJJIIJJ",
     (const void *send, void *receive, size_t count, ncclDataType_t type, int root, ncclComm_t comm,
      cudaStream_t stream),
     send, receive, count, type, root, comm, stream)
CALL(ncclBcast, ncclInvalidUsage, "JJIIJJ",
     (void *data, size_t count, ncclDataType_t type, int root, ncclComm_t comm, cudaStream_t stream),
     data, count, type, root, comm, stream)
CALL(ncclAllGather, ncclInvalidUsage, "JJJIJJ",
     (const void *send, void *receive, size_t count, ncclDataType_t type, ncclComm_t comm,
      cudaStream_t stream),
     send, receive, count, type, comm, stream)
CALL(ncclAlltoAll, ncclInvalidUsage, "JJJIJJ",
     (const void *send, void *receive, size_t count, ncclDataType_t type, ncclComm_t comm,
      cudaStream_t stream),
     send, receive, count, type, comm, stream)
CALL(ncclGather, ncclInvalidUsage, "JJJIIJJ",
     (const void *send, void *receive, size_t count, ncclDataType_t type, int root, ncclComm_t comm,
      cudaStream_t stream),
     send, receive, count, type, root, comm, stream)
CALL(ncclScatter, ncclInvalidUsage, "JJJIIJJ",
     (const void *send, void *receive, size_t count, ncclDataType_t type, int root, ncclComm_t comm,
      cudaStream_t stream),
     send, receive, count, type, root, comm, stream)
CALL(ncclSend, ncclInvalidUsage, "JJIIJJ",
     (const void *data, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
      cudaStream_t stream),
     data, count, type, peer, comm, stream)
CALL(ncclRecv, ncclInvalidUsage, "JJIIJJ",
     (void *data, size_t count, ncclDataType_t type, int peer, ncclComm_t comm, cudaStream_t stream),
     data, count, type, peer, comm, stream)

/* Checks what Muster gives an NCCL program beyond what sequences.c compares:   ranks CASE */
#include "support.h"

struct rank {
  ncclComm_t comm;
  cudaStream_t stream;
  int *value;
};

static struct rank equip(int rank) {
  struct rank self = {0};
  use_device(rank);
  self.stream = new_stream();
  OK(ncclMemAlloc((void **)&self.value, 2 * sizeof(int)));
  return self;
}

static struct rank join(int rank, int ranks) {
  struct rank self = equip(rank);
  OK(ncclCommInitRank(&self.comm, ranks, share_id(rank), rank));
  return self;
}

static ncclResult_t add(struct rank self, int value) {
  put(self.value, &value, sizeof value, self.stream);
  return ncclAllReduce(self.value, self.value, 1, ncclInt32, ncclSum, self.comm, self.stream);
}

static int total(struct rank self) {
  int value;
  get(&value, self.value, sizeof value, self.stream);
  return value;
}

/* On a GPU the failure comes after the call has returned, and on a CPU from the call. */
static ncclResult_t failure(struct rank self) {
  ncclResult_t state = add(self, 1);
  while (state == ncclSuccess) {
    usleep(1000);
    OK(ncclCommGetAsyncError(self.comm, &state));
  }
  return state;
}

static void sum_on_one_thread(struct rank *all, int ranks) {
  OK(ncclGroupStart());
  for (int rank = 0; rank < ranks; rank++) {
    use_device(rank);
    OK(add(all[rank], rank + 1));
  }
  OK(ncclGroupEnd());
  for (int rank = 0; rank < ranks; rank++) {
    int device, wanted = use_device(rank);
    OK(ncclCommCuDevice(all[rank].comm, &device));
    CHECK(device == wanted && total(all[rank]) == ranks * (ranks + 1) / 2);
  }
}

static void one_thread(int unused, int also_unused) {
  (void)unused, (void)also_unused;
  enum { RANKS = 3 };
  struct rank all[RANKS];
  ncclComm_t parents[RANKS];
  int devices[RANKS];
  for (int rank = 0; rank < RANKS; rank++) all[rank] = equip(rank), devices[rank] = use_device(rank);
  OK(ncclCommInitAll(parents, RANKS, devices));
  for (int rank = 0; rank < RANKS; rank++) all[rank].comm = parents[rank];
  sum_on_one_thread(all, RANKS);

  OK(ncclGroupStart());
  for (int rank = 0; rank < RANKS; rank++) OK(ncclCommSplit(parents[rank], 0, 0, &all[rank].comm, NULL));
  OK(ncclGroupEnd());
  for (int rank = 0; rank < RANKS; rank++) OK(ncclCommDestroy(parents[rank]));
  sum_on_one_thread(all, RANKS);
  for (int rank = 0; rank < RANKS; rank++) OK(ncclCommDestroy(all[rank].comm));
  CHECK(ncclCommDestroy(parents[0]) == ncclInvalidArgument);

  ncclUniqueId id = share_id(0);
  OK(ncclGroupStart());
  for (int rank = 0; rank < RANKS; rank++) {
    use_device(rank);
    OK(ncclCommInitRank(&all[rank].comm, RANKS, id, rank));
  }
  OK(ncclGroupEnd());
  sum_on_one_thread(all, RANKS);
  for (int rank = 0; rank < RANKS; rank++) {
    OK(ncclCommAbort(all[rank].comm));
    OK(ncclMemFree(all[rank].value));
  }
}

static void killed(int rank, int ranks) {
  struct rank self = join(rank, ranks);
  int victim = 1;
  OK(add(self, 1));
  CHECK(total(self) == ranks);
  meet();
  if (rank == victim) raise(SIGKILL);
  CHECK(failure(self) == ncclRemoteError);
  SAYS(NULL, "rank 1");
  SAYS(self.comm, "rank 1");
  ncclComm_t parent = self.comm;
  OK(ncclCommShrink(parent, &victim, 1, &self.comm, NULL, 1 /* NCCL_SHRINK_ABORT */));
  OK(ncclCommAbort(parent));
  OK(add(self, rank));
  CHECK(total(self) == ranks * (ranks - 1) / 2 - victim);
  OK(ncclCommDestroy(self.comm));
}

/* Programs often end without destroying anything, while a peer has work of its own left. */
static void early_exit(int rank, int ranks) {
  struct rank self = join(rank, ranks);
  OK(add(self, 1));
  CHECK(total(self) == ranks);
  if (rank == 1) exit(0);
  usleep(500000);
  ncclResult_t state;
  OK(ncclCommGetAsyncError(self.comm, &state));
  OK(state);
  CHECK(failure(self) == ncclRemoteError);
  SAYS(self.comm, "rank 1");
  OK(ncclCommAbort(self.comm));
}

/* A rank with nothing unfinished can be finalized, whatever became of its peers. */
static void late_death(int rank, int ranks) {
  struct rank self = join(rank, ranks);
  meet();
  if (rank == 1) raise(SIGKILL);
  ncclResult_t state = ncclSuccess;
  for (; state == ncclSuccess; usleep(1000)) OK(ncclCommGetAsyncError(self.comm, &state));
  OK(ncclCommFinalize(self.comm));
  OK(settle(self.comm, ncclInProgress));
  OK(ncclCommDestroy(self.comm));
}

/* Destroying waits for enqueued work, however late the peer is. */
static void slow_peer(int rank, int ranks) {
  struct rank self = join(rank, ranks);
  if (rank == 1) usleep(1500000);
  OK(add(self, 1));
  OK(ncclCommDestroy(self.comm));
  CHECK(total(self) == ranks);
}

/* Rank 1 makes its calls only once rank 0's have returned. */
static void no_host_wait(int rank, int ranks) {
  struct rank self = join(rank, ranks);
  if (rank == 1) meet();
  OK(add(self, 1));
  OK(ncclGroupStart());
  OK(ncclSend(self.value, 1, ncclInt32, 1 - rank, self.comm, self.stream));
  OK(ncclRecv(self.value + 1, 1, ncclInt32, 1 - rank, self.comm, self.stream));
  OK(ncclGroupEnd());
  for (int i = 0; i < 20; i++) OK(ncclAllReduce(self.value, self.value, 1, ncclInt32, ncclSum, self.comm, self.stream));
  if (rank == 0) meet();
  CHECK(total(self) == 1 << 21);
  OK(ncclCommDestroy(self.comm));
}

/* Neither the order nor the streams of a group's transfers may hold them up. */
static void tangled_group(int rank, int ranks) {
  enum { COUNT = 1 << 22 };
  static int values[COUNT];
  struct rank self = join(rank, ranks);
  cudaStream_t sending = new_stream(), receiving = new_stream();
  int *out, *in;
  OK(ncclMemAlloc((void **)&out, sizeof values));
  OK(ncclMemAlloc((void **)&in, sizeof values));
  values[COUNT - 1] = 10 + rank;
  put(out, values, sizeof values, sending);
  /* So that a stream which does not wait for the transfers is found out. */
  if (rank == 1) usleep(500000);
  OK(ncclGroupStart());
  OK(ncclSend(out, COUNT, ncclInt32, 1 - rank, self.comm, sending));
  OK(add(self, 1));
  OK(ncclSend(out, 8, ncclInt32, rank, self.comm, sending));
  OK(ncclRecv(out, 8, ncclInt32, rank, self.comm, sending));
  OK(ncclRecv(in, COUNT, ncclInt32, 1 - rank, self.comm, receiving));
  OK(ncclGroupEnd());
  get(values, in, sizeof values, receiving);
  CHECK(values[COUNT - 1] == 11 - rank && total(self) == ranks);
  OK(ncclCommAbort(self.comm));
}

static void mismatch(int rank, int ranks) {
  struct rank self = join(rank, ranks);
  ncclResult_t state = ncclAllReduce(self.value, self.value, 1 + rank, ncclInt32, ncclSum, self.comm, self.stream);
  while (state == ncclSuccess) OK(ncclCommGetAsyncError(self.comm, &state));
  CHECK(state == ncclInvalidUsage);
  SAYS(self.comm, "RANK_MISMATCH");
  OK(ncclCommAbort(self.comm));
}

/* Rank 1 of 2 never comes. */
static void absent_peer(int rank, int ranks) {
  ncclComm_t comm;
  ncclConfig_t config = new_config();
  int count;
  setenv("MUSTER_TIMEOUT", "1s", 1);
  use_device(rank);
  config.blocking = 0;
  CHECK(ncclCommInitRankConfig(&comm, ranks + 1, share_id(0), 0, &config) == ncclInProgress);
  CHECK(ncclCommCount(comm, &count) == ncclInvalidArgument);
  OK(ncclCommAbort(comm));

  CHECK(ncclCommInitRankConfig(&comm, ranks + 1, share_id(0), 0, &config) == ncclInProgress);
  CHECK(settle(comm, ncclInProgress) == ncclRemoteError);
  SAYS(comm, "TIMEOUT");
  SAYS(comm, "rank 1");
  OK(ncclCommAbort(comm));

  CHECK(ncclCommInitRank(&comm, ranks + 1, share_id(0), 0) == ncclRemoteError && !comm);

  OK(ncclGroupStart());
  OK(ncclCommInitRank(&comm, ranks + 1, share_id(0), 0));
  OK(ncclCommAbort(comm));
  CHECK(ncclGroupEnd() == ncclInvalidUsage && !comm);
}

static bool listens(void) {
  char command[100];
  sprintf(command, "grep -qx muster-id /proc/%d/task/*/comm 2>/dev/null", getpid());
  return system(command) == 0;
}

/* Each process makes an id, and stops listening for it although only the first is needed. */
static void many_ids(int rank, int ranks) {
  struct rank self = equip(rank);
  ncclUniqueId ids[ranks];
  for (int maker = 0; maker < ranks; maker++) ids[maker] = share_id(rank - maker);
  CHECK(listens());
  meet();
  OK(ncclCommInitRankScalable(&self.comm, ranks, rank, ranks, ids, NULL));
  OK(add(self, 1));
  CHECK(total(self) == ranks);
  alarm(30);
  while (listens()) usleep(10000);
  OK(ncclCommDestroy(self.comm));
}

/* Under NCCL_COMM_ID, each process makes its own id. */
static void own_ids(int rank, int ranks) {
  struct rank self = equip(rank);
  ncclUniqueId id;
  OK(ncclGetUniqueId(&id));
  OK(ncclCommInitRank(&self.comm, ranks, id, rank));
  OK(add(self, 1));
  CHECK(total(self) == ranks);
  OK(ncclCommDestroy(self.comm));
}

ncclResult_t ncclDevCommCreate(ncclComm_t comm, const void *requirements, void *result);

static void refusals(int rank, int ranks) {
  struct rank self = join(rank, ranks);
  ncclComm_t comm;
  CHECK(ncclDevCommCreate(self.comm, NULL, NULL) == ncclInvalidUsage);
  SAYS(NULL, "ncclDevCommCreate is part of NCCL's device-side API");
  CHECK(ncclAllReduce(NULL, self.value, 1, ncclInt32, ncclSum, self.comm, self.stream) == ncclInvalidArgument);
  CHECK(ncclCommInitRank(&comm, 1, (ncclUniqueId){{1, 2, 3}}, 0) == ncclInvalidArgument);
  SAYS(NULL, "mangled");
  CHECK(ncclMemFree(&comm) == ncclInvalidArgument);

  OK(ncclGroupStart());
  OK(add(self, 3));
  CHECK(ncclGroupSimulateEnd(NULL) == ncclInvalidUsage);
  CHECK(ncclGroupEnd() == ncclInvalidUsage);

  OK(ncclGroupStart());
  OK(ncclCommInitRank(&comm, 1, meeting->id, 0));
  CHECK(comm && ncclBcast(self.value, 1, ncclInt32, 0, comm, self.stream) == ncclInvalidArgument);
  CHECK(ncclGroupEnd() == ncclInvalidArgument && !comm);

  OK(add(self, 5));
  CHECK(total(self) == 5);
  OK(ncclCommFinalize(self.comm));
  CHECK(add(self, 1) == ncclInvalidUsage);
  OK(ncclCommDestroy(self.comm));
}

/* Rank 0 frees its window while the others still use theirs. */
static void windows(int rank, int ranks) {
  enum { COUNT = 300000 };
  static int values[COUNT];
  struct rank self = join(rank, ranks);
  int *data, *spare;
  ncclWindow_t window;
  OK(ncclMemAlloc((void **)&data, sizeof values));
  OK(ncclMemAlloc((void **)&spare, sizeof values));
  OK(ncclCommWindowRegister(self.comm, data, sizeof values, &window, 0));
  for (int round = 0; round < 2; round++) {
    int *used = rank == 0 && round == 1 ? spare : data;
    for (int i = 0; i < COUNT; i++) values[i] = i + round;
    put(used, values, sizeof values, self.stream);
    OK(ncclAllReduce(used, used, COUNT, ncclInt32, ncclSum, self.comm, self.stream));
    get(values, used, sizeof values, self.stream);
    for (int i = 0; i < COUNT; i++) CHECK(values[i] == ranks * (i + round));
    if (round == (rank > 0)) {
      OK(ncclCommWindowDeregister(self.comm, window));
      OK(ncclMemFree(data));
    }
  }
  CHECK(ncclCommWindowDeregister(self.comm, window) == ncclInvalidUsage);
  OK(ncclCommDestroy(self.comm));
  OK(ncclMemFree(spare));
}

#define CASE(name, ranks) if (strcmp(arguments[count - 1], #name) == 0) return !run_ranks(ranks, name)

int main(int count, char **arguments) {
  CASE(one_thread, 1); CASE(killed, 3); CASE(early_exit, 2); CASE(slow_peer, 2); CASE(no_host_wait, 2);
  CASE(tangled_group, 2); CASE(mismatch, 2); CASE(absent_peer, 1); CASE(late_death, 2); CASE(many_ids, 2); CASE(own_ids, 2); CASE(refusals, 1);
  CASE(windows, 2);
  return 2;
}

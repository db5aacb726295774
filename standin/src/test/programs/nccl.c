/*
 * Starts and stops NCCL: on every GPU in one process, or with an argument on GPUs 0 and 1 in two
 * processes, of which the first sees only the GPUs that the argument lists.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* From nccl.h and cuda_runtime_api.h, whose versions must not be mixed. */
typedef struct { char bytes[128]; } ncclUniqueId;
int cudaGetDeviceCount(int *count), cudaSetDevice(int device);
int ncclGetUniqueId(ncclUniqueId *id);
int ncclCommInitAll(void **comms, int count, const int *devices);
int ncclCommInitRank(void **comm, int count, ncclUniqueId id, int rank);
int ncclCommCount(void *comm, int *count), ncclCommDestroy(void *comm);

static int in_one_process(void) {
  void *comms[64];
  int gpus, ranks;
  if (cudaGetDeviceCount(&gpus) || ncclCommInitAll(comms, gpus, NULL)) return 1;
  int failed = ncclCommCount(comms[0], &ranks);
  for (int i = 0; i < gpus; i++) failed |= ncclCommDestroy(comms[i]);
  printf("%d ranks\n", ranks);
  return failed;
}

static int in_two_processes(const char *visible) {
  ncclUniqueId id;
  void *comm;
  int ends[2], status = 0;
  if (pipe(ends)) return 1;
  int rank = fork() == 0;
  if (rank == 0) {
    setenv("CUDA_VISIBLE_DEVICES", visible, 1);
    if (ncclGetUniqueId(&id) || write(ends[1], &id, sizeof id) != sizeof id) return 1;
  } else if (read(ends[0], &id, sizeof id) != sizeof id) {
    return 1;
  }
  int failed = cudaSetDevice(rank) || ncclCommInitRank(&comm, 2, id, rank) || ncclCommDestroy(comm);
  wait(&status);
  return failed || status;
}

int main(int count, char **words) {
  return count > 1 ? in_two_processes(words[1]) : in_one_process();
}

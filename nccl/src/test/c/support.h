/* What the test programs share. They run on GPUs, or with MUSTER_NCCL_BACKEND=host on CPUs. */
#pragma once
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../main/c/abi.h"

#define LENGTH(array) ((int)(sizeof array / sizeof *array))

#define CHECK(condition)                                                                       \
  do {                                                                                         \
    if (!(condition)) {                                                                        \
      fprintf(stderr, "%s:%d: not %s\n%s\n", __FILE__, __LINE__, #condition, ncclGetLastError(NULL)); \
      _exit(1);                                                                                \
    }                                                                                          \
  } while (0)
#define OK(call) CHECK((call) == ncclSuccess)
#define SAYS(comm, words) CHECK(strstr(ncclGetLastError(comm), words))

static inline ncclConfig_t new_config(void) {
  const int unset = INT_MIN;
  return (ncclConfig_t){sizeof(ncclConfig_t), 0xcafebeef, NCCL_VERSION_CODE, unset, unset, unset, unset, NULL,
                        unset, unset, NULL, unset, unset, unset, unset, unset, unset};
}

static inline bool on_gpus(void) { return strcmp(getenv("MUSTER_NCCL_BACKEND") ?: "", "host") != 0; }

/* Calls the driver, which is opened by name so that the programs link without it. */
#define CUDA(name, ...) CHECK(((int (*)())dlsym(dlopen("libcuda.so.1", RTLD_NOW), name))(__VA_ARGS__) == 0)

/* Makes a rank's device current, and gives its ordinal. */
static inline int use_device(int rank) {
  if (!on_gpus()) return -1;
  int count;
  void *context;
  CUDA("cuInit", 0);
  CUDA("cuDeviceGetCount", &count);
  CUDA("cuDevicePrimaryCtxRetain", &context, rank % count);
  CUDA("cuCtxSetCurrent", context);
  return rank % count;
}

static inline cudaStream_t new_stream(void) {
  cudaStream_t stream = NULL;
  if (on_gpus()) CUDA("cuStreamCreate", &stream, 1 /* non-blocking */);
  return stream;
}

static inline void put(void *device, const void *host, size_t bytes, cudaStream_t stream) {
  if (!on_gpus()) memcpy(device, host, bytes);
  else if (bytes) CUDA("cuMemcpyHtoDAsync_v2", device, host, bytes, stream);
}

static inline void get(void *host, const void *device, size_t bytes, cudaStream_t stream) {
  if (on_gpus()) CUDA("cuStreamSynchronize", stream);
  if (!on_gpus()) memcpy(host, device, bytes);
  else if (bytes) CUDA("cuMemcpyDtoH_v2", host, device, bytes);
}

/* Waits for a non-blocking call, and gives how it ended. */
static inline ncclResult_t settle(ncclComm_t comm, ncclResult_t result) {
  while (result == ncclInProgress) {
    usleep(1000);
    OK(ncclCommGetAsyncError(comm, &result));
  }
  return result;
}

static inline void *shared(size_t bytes) {
  return mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

/* How ranks meet without NCCL. */
static struct {
  pthread_barrier_t barrier;
  ncclUniqueId id;
} *meeting;

static inline void meet(void) { pthread_barrier_wait(&meeting->barrier); }

static inline ncclUniqueId share_id(int rank) {
  meet();
  if (rank == 0) OK(ncclGetUniqueId(&meeting->id));
  meet();
  return meeting->id;
}

/* Runs each rank in a process. It stops at the first that fails, other than by SIGKILL. */
static inline bool run_ranks(int ranks, void (*body)(int rank, int ranks)) {
  pthread_barrierattr_t across;
  pthread_barrierattr_init(&across);
  pthread_barrierattr_setpshared(&across, PTHREAD_PROCESS_SHARED);
  meeting = shared(sizeof *meeting);
  pthread_barrier_init(&meeting->barrier, &across, ranks);
  for (int rank = 0; rank < ranks; rank++) {
    if (fork() == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      body(rank, ranks);
      exit(0);
    }
  }
  for (int status; ranks--;)
    if (wait(&status) < 0 || (status != 0 && status != SIGKILL)) return false;
  return true;
}

/* Starts and stops NCCL on every GPU, in one process. */
#include <stdio.h>

/* From nccl.h and cuda_runtime_api.h, whose versions must not be mixed. */
int cudaGetDeviceCount(int *count);
int ncclCommInitAll(void **comms, int count, const int *devices);
int ncclCommCount(void *comm, int *count);
int ncclCommDestroy(void *comm);

int main(void) {
  void *comms[64];
  int gpus, ranks;
  if (cudaGetDeviceCount(&gpus) || ncclCommInitAll(comms, gpus, NULL)) return 1;
  int failed = ncclCommCount(comms[0], &ranks);
  for (int i = 0; i < gpus; i++) failed |= ncclCommDestroy(comms[i]);
  printf("%d ranks\n", ranks);
  return failed;
}

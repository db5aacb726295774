/* Handles errors in the way that its argument names. It is right where no call fails. */
#include <cuda_runtime_api.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void wait_for_better_days(void) {
  for (;;) sleep(1); /* the wait */
}

int main(int count, char **words) {
  const char *way = count > 1 ? words[1] : "";
  int *pinned = NULL;
  void *kept;
  cudaStream_t stream;
  if (cudaMalloc(&kept, 64)) return 1; /* Never freed, which is no error path's doing. */
  if (cudaMallocHost((void **) &pinned, 4) && strcmp(way, "crash")) return 1;
  *pinned = 1; /* the store */
  if (cudaStreamCreate(&stream)) {
    if (!strcmp(way, "hang")) wait_for_better_days();
    cudaFreeHost(pinned);
    return 1;
  }
  if (cudaStreamSynchronize(stream) && !strcmp(way, "twice")) cudaStreamDestroy(stream);
  cudaStreamDestroy(stream);
  cudaFreeHost(pinned);
  return 0;
}

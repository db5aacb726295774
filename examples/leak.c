/*
 * A start-up that leaks when its second allocation fails. No CUDA toolkit is needed to try it:
 *
 *   muster exec -- cc -g leak.c -lcudart -o leak
 *   muster sweep -- ./leak
 */
#include <stdio.h>

/* These stand for <cuda_runtime_api.h>. */
int cudaMalloc(void **address, size_t bytes);
int cudaFree(void *address);

static void *weights, *cache;

static int start(void) {
  if (cudaMalloc(&weights, 1 << 30)) {
    return -1;
  }
  if (cudaMalloc(&cache, 1 << 28)) {
    /* To mend it, call cudaFree(weights) here. */
    return -1;
  }
  return 0;
}

int main(void) {
  if (start()) {
    puts("could not start");
    return 1;
  }
  cudaFree(cache);
  cudaFree(weights);
}

// Uses of the runtime API, built by nvcc. The argument names one.
#include <cuda_runtime.h>

#include "check.h"

__constant__ float offset;

__global__ void scale(float *values, int count, float factor) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) values[i] *= factor;
}

static void launch() {
  float values[3] = {1, 2, 3}, *device;
  cudaStream_t stream;
  OK(cudaMalloc(&device, sizeof values));
  OK(cudaStreamCreate(&stream));
  OK(cudaMemcpyAsync(device, values, sizeof values, cudaMemcpyHostToDevice, stream));
  scale<<<1, 32, 0, stream>>>(device, 3, 2.5f);
  OK(cudaGetLastError());
  OK(cudaMemcpy(values, device, sizeof values, cudaMemcpyDeviceToHost));
  printf("%g %g %g\n", values[0], values[1], values[2]);
  OK(cudaStreamDestroy(stream));
  OK(cudaFree(device));
}

// Prints what it does not check, so that a real GPU's answers can be laid beside it.
#define SHOW(value) printf("%s: %ld\n", #value, (long) (value))

static void answers() {
  int device, word = 0, *managed, *pinned;
  void *address;
  cudaDeviceProp properties;
  cudaPointerAttributes attributes;
  SHOW(cudaGetDevice(&device)), SHOW(device);
  SHOW(cudaGetDeviceProperties(&properties, 0));
  SHOW(properties.major), SHOW(properties.warpSize), SHOW(properties.maxThreadsDim[2]);
  SHOW(properties.sharedMemPerBlockOptin), SHOW(properties.maxThreadsPerMultiProcessor);
  SHOW(cudaSetDevice(99));
  SHOW(cudaFree(0));
  SHOW(cudaPeekAtLastError()), SHOW(cudaGetLastError()), SHOW(cudaGetLastError());
  SHOW(cudaMalloc(&address, 0)), SHOW(address);
  SHOW(cudaMalloc(&address, 1ul << 41));
  SHOW(strcmp(cudaGetErrorString(cudaGetLastError()), "out of memory"));
  SHOW(cudaFree(&word));
  SHOW(cudaMalloc(&address, 64));
  SHOW(cudaMemcpy(address, &word, 4, (cudaMemcpyKind) 9));
  SHOW(cudaMemcpy(&word, &device, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemset(&word, 0, 4));
  SHOW(cudaMemset((char *) address + 1, 7, 2));
  SHOW(cudaMemcpy(&word, address, 4, cudaMemcpyDefault));
  SHOW(word >> 8 & 0xffff);
  SHOW(cudaMallocManaged(&managed, 4) + cudaMallocHost(&pinned, 4));
  *managed = 5;
  SHOW(cudaMemcpy(pinned, managed, 4, cudaMemcpyDefault)), SHOW(*pinned);
  for (void *each : {(void *) &word, (void *) pinned, address, (void *) managed}) {
    SHOW(cudaPointerGetAttributes(&attributes, each));
    SHOW(attributes.type), SHOW(attributes.device);
    SHOW(attributes.devicePointer == each), SHOW(attributes.hostPointer == each);
  }
  SHOW(cudaFree(managed));
  SHOW(cudaDeviceEnablePeerAccess(0, 0));
  float set = 1.5f, got = 0;
  SHOW(cudaMemcpyToSymbol(offset, &set, 4));
  SHOW(cudaMemcpyFromSymbol(&got, offset, 4)), SHOW(2 * got);
  SHOW(cudaMemcpyToSymbol(word, &set, 4));
  cudaGetLastError();
  scale<<<1, 2000>>>(NULL, 0, 1);
  SHOW(cudaGetLastError());
  scale<<<1, 32, 100000>>>(NULL, 0, 1);
  SHOW(cudaGetLastError());
  SHOW(cudaFuncSetAttribute(scale, cudaFuncAttributeMaxDynamicSharedMemorySize, 100000));
  scale<<<1, 32, 100000, cudaStreamPerThread>>>(NULL, 0, 1);
  SHOW(cudaGetLastError()), SHOW(cudaStreamSynchronize(cudaStreamPerThread));
  SHOW(cudaDeviceReset());
  SHOW(cudaFree(address));
  SHOW(cudaMemcpyFromSymbol(&got, offset, 4)), SHOW(got);
}

int main(int count, char **words) {
  HOLDS(count == 2);
  CASE(launch); else CASE(answers); else return 2;
}

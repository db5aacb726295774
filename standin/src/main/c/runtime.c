/* The part of libcudart that only nvcc's generated code calls, as declared in CUDA's crt headers. */
#include <stddef.h>

#include "standin.h"

#define MOST_NESTED_LAUNCHES 16
#define MISSING_CONFIGURATION 52

/* The arguments of one launch may hold another. */
static __thread struct configuration {
  dim3 grid, block;
  size_t shared;
  void *stream;
} configurations[MOST_NESTED_LAUNCHES];
static __thread int depth;

void **__cudaRegisterFatBinary(void *fatbin) { return muster_add_fatbin(fatbin); }

void __cudaRegisterFatBinaryEnd(void **handle) { (void) handle; }

void __cudaUnregisterFatBinary(void **handle) { muster_remove_fatbin(handle); }

void __cudaRegisterFunction(void **handle, const char *on_host, char *on_device, const char *name) {
  (void) on_device;
  muster_add_symbol(handle, on_host, name, 0);
}

void __cudaRegisterVar(void **handle, char *on_host, char *on_device, const char *name,
                       int external, size_t bytes) {
  (void) on_device, (void) external;
  muster_add_symbol(handle, on_host, name, bytes);
}

int __cudaGetKernel(const void **kernel, const void *on_host) {
  *kernel = on_host;
  return 0;
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, void *stream) {
  if (depth == MOST_NESTED_LAUNCHES) {
    return MISSING_CONFIGURATION;
  }
  configurations[depth++] = (struct configuration){grid, block, shared, stream};
  return 0;
}

int __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared, void **stream) {
  if (depth == 0) {
    return MISSING_CONFIGURATION;
  }
  struct configuration *top = &configurations[--depth];
  *grid = top->grid, *block = top->block, *shared = top->shared, *stream = top->stream;
  return 0;
}

/*
 * For bench/standin. It starts the driver and takes a context. With an argument it then prints
 * nanoseconds for a bare round trip between two processes over a Unix socket, and for three kinds
 * of call. Each is the median of 21 batches, and the kinds take turns so that all meet the same load.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

int cuInit(unsigned), cuDevicePrimaryCtxRetain(void **, int), cuCtxSetCurrent(void *);
int cuCtxGetDevice(int *), cuMemAlloc_v2(long *, size_t), cuMemFree_v2(long);
int cuMemcpyHtoD_v2(long, const void *, size_t);

enum { KINDS = 4, WARM_UP = 20, BATCHES = 21, CALLS = 2000 };

static int pair[2];
static long kept, word;

static int once(int kind, int turn) {
  static long address;
  int device;
  switch (kind) {
    case 0: return write(pair[0], &word, 8) + read(pair[0], &word, 8) != 16;
    case 1: return cuCtxGetDevice(&device);
    case 2: return turn % 2 ? cuMemFree_v2(address) : cuMemAlloc_v2(&address, 4096);
    default: return cuMemcpyHtoD_v2(kept, &word, 8);
  }
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return 1e9 * time.tv_sec + time.tv_nsec;
}

static int ascending(const void *a, const void *b) {
  return (*(const double *) a > *(const double *) b) - (*(const double *) a < *(const double *) b);
}

int main(int count, char **words) {
  if (count > 1 && words[1][0] == '0') return 0; /* The program alone, without a machine. */
  if (count > 1 && !socketpair(AF_UNIX, SOCK_STREAM, 0, pair) && !fork()) {
    close(pair[0]);
    while (read(pair[1], &word, 8) == 8 && write(pair[1], &word, 8) == 8) {
    }
    return 0;
  }
  void *context;
  if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
      cuMemAlloc_v2(&kept, 8)) {
    return 1;
  }
  double nanos[KINDS][BATCHES];
  for (int batch = -WARM_UP; count > 1 && batch < BATCHES; batch++) {
    for (int kind = 0; kind < KINDS; kind++) {
      double start = now();
      for (int turn = 0; turn < CALLS; turn++) {
        if (once(kind, turn)) return 1;
      }
      nanos[kind][batch < 0 ? 0 : batch] = (now() - start) / CALLS;
    }
  }
  for (int kind = 0; count > 1 && kind < KINDS; kind++) {
    qsort(nanos[kind], BATCHES, sizeof(double), ascending);
    printf("%.0f ", nanos[kind][BATCHES / 2]);
  }
  return cuMemFree_v2(kept);
}

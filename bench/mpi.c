// What Muster's host backend is measured against: MPI's all-reduce, by the method of peers.cu.
//
//   mpicc -O2 mpi.c -o mpi && mpirun -np 2 --mca pml ob1 --mca btl self,vader ./mpi
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kBatches = 5, kLargest = 64 << 20 };

static int rank, ranks;
static float *in, *out;
static pthread_barrier_t *meeting;

static float element(int of, size_t i) { return (float)((i * 31 + of * 17) % 1021); }

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// Microseconds a call. Ranks end a batch at the same kind of barrier as in `muster bench`.
static double batch(size_t bytes, int calls) {
  double start = MPI_Wtime();
  for (int i = 0; i < calls; i++) MPI_Allreduce(in, out, bytes / 4, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  pthread_barrier_wait(meeting);
  return (MPI_Wtime() - start) * 1e6 / calls;
}

static void measure(size_t bytes, int calls) {
  double times[kBatches];
  memset(out, 0xff, bytes);
  for (int i = 0; i < 3; i++) batch(bytes, calls);
  for (int i = 0; i < kBatches; i++) times[i] = batch(bytes, calls);
  for (size_t i = 0; i < bytes / 4; i++) {
    float sum = 0;
    for (int of = 0; of < ranks; of++) sum += element(of, i);
    if (out[i] != sum) MPI_Abort(MPI_COMM_WORLD, 1);
  }
  qsort(times, kBatches, sizeof *times, ascending);
  if (rank == 0) printf("{\"peer\":\"mpi\",\"ranks\":%d,\"bytes\":%zu,\"us\":%.2f}\n", ranks, bytes, times[kBatches / 2]);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Win window;
  MPI_Aint size;
  int unit;
  MPI_Win_allocate_shared(rank == 0 ? sizeof *meeting : 0, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &meeting, &window);
  MPI_Win_shared_query(window, 0, &size, &unit, &meeting);
  pthread_barrierattr_t shared;
  pthread_barrierattr_init(&shared);
  pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
  if (rank == 0) pthread_barrier_init(meeting, &shared, ranks);
  MPI_Barrier(MPI_COMM_WORLD);
  in = malloc(kLargest);
  out = malloc(kLargest);
  for (size_t i = 0; i < kLargest / 4; i++) in[i] = element(rank, i);
  for (int i = 0; i < 100; i++) batch(128, 1000);
  measure(128, 1000);
  measure(64 << 10, 1000);
  measure(1 << 20, 100);
  measure(kLargest, 4);
  MPI_Win_free(&window);
  return MPI_Finalize();
}

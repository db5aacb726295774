// Times MPI's barrier in batches, and prints the median and the best in microseconds.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { kBatches = 1000, kBatch = 200, kWarmUp = kBatches / 2 };

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv) {
  static double micros[kBatches];
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int batch = 0; batch < kBatches; batch++) {
    double start = MPI_Wtime();
    for (int i = 0; i < kBatch; i++) MPI_Barrier(MPI_COMM_WORLD);
    micros[batch] = (MPI_Wtime() - start) * 1e6 / kBatch;
  }
  qsort(micros + kWarmUp, kBatches - kWarmUp, sizeof *micros, ascending);
  if (rank == 0) printf("mpi %.3f %.3f\n", micros[(kWarmUp + kBatches) / 2], micros[kWarmUp]);
  return MPI_Finalize();
}

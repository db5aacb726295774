// The kernel of the differential moves that load machine code. Run build-images after a change.
struct Triple {
  long a, b, c;
};

extern "C" __global__ void sum(long *address, int small, Triple wide) {
  *address = small + wide.a + wide.b + wide.c + gridDim.z + blockDim.y;
}

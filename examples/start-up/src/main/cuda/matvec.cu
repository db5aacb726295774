// To rebuild the PTX, which is committed so that the example needs no CUDA toolkit:
//   nvcc -ptx -arch=compute_75 matvec.cu -o ../resources/com/example/server/matvec.ptx

// Adds weights * input to output. Each thread does one row.
extern "C" __global__ void matvec(const float* weights, const float* input, float* output, int columns) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = output[row];
#pragma unroll 1
  for (int column = 0; column < columns; column++) {
    sum += weights[row * columns + column] * input[column];
  }
  output[row] = sum;
}

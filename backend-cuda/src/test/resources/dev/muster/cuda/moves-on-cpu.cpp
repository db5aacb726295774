// The kernel's copies and reductions on a CPU, one thread of a block after another.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>

#define __device__
#define __noinline__
#define __shared__ static

struct alignas(16) uint4 { unsigned x, y, z, w; };
struct float2 { float x, y; };
static struct { unsigned x; } threadIdx;

using std::max;
using std::min;

static float __uint_as_float(unsigned bits) { return std::bit_cast<float>(bits); }
static double __longlong_as_double(long long bits) { return std::bit_cast<double>(bits); }
static long long __double_as_longlong(double value) { return std::bit_cast<long long>(value); }

// A GPU's arithmetic gives this one NaN in single precision, and puts -0 below 0.
static unsigned __float_as_uint(float value) { return value != value ? 0x7fffffff : std::bit_cast<unsigned>(value); }
#define fmin(a, b) ((a) < (b) || ((a) == (b) && std::signbit(a)) ? (a) : (b))
#define fmax(a, b) ((a) > (b) || ((a) == (b) && !std::signbit(a)) ? (a) : (b))

static uint4& vectorAt(unsigned long long address) {
  if (address % sizeof(uint4) != 0) abort();
  return *reinterpret_cast<uint4*>(address);
}

static uint4 loadVector(unsigned long long address) { return vectorAt(address); }
static void storeVector(unsigned long long address, uint4 value) { vectorAt(address) = value; }
static float halfToFloat(unsigned short bits) { return std::bit_cast<_Float16>(bits); }
static unsigned short floatToHalf(float value) { return std::bit_cast<unsigned short>(_Float16(value)); }

#include "moves.cuh"

// Runs the moves of a list that has one step, which start at word `first`. Every slot is `slot`.
extern "C" void run(const u64* list, u32 first, u64 end, u64 slot) {
  for (u32 i = 0; i < end; i++) words[i] = i >= first && list[i] >> 62 == 1 ? slot : list[i];
  const u32 loop = list[first - 7];
  for (threadIdx.x = 0; threadIdx.x < kThreads; threadIdx.x++) {
    u32 warp = threadIdx.x / 32;
    for (Move move{first}; move.at < end; move = move.next()) {
      u32 lowBits = 0;
      for (u32 i = 0; i < move.targets() + move.sources(); i++) lowBits |= move.target(i) % 16;
      warp = moveChunk(move, loop >> 24 & 15, loop >> 28 & 3, list[3], move.count(), lowBits, warp);
    }
  }
  // Wide halves are stored as arithmetic left them, which on a GPU is with its one NaN.
  const Move move{first};
  const u32 type = loop >> 24 & 15;
  for (u32 i = 0; move.wideTargets() && (type == kF16 || type == kBf16) && i < move.count(); i++) {
    reinterpret_cast<unsigned*>(slot)[i] = __float_as_uint(reinterpret_cast<float*>(slot)[i]);
  }
}

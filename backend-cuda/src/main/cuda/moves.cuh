// How a step is read, and the steps that move data. Given the few functions of instructions.cuh,
// this also compiles for a CPU, where MovesTest runs it.
#include <type_traits>

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using i64 = long long;

constexpr int kThreads = 512;

// A sum of floats is the reduction that has a path of its own.
enum Kind : u32 { kCopy, kSumOfFloats, kReduce, kSignal, kWait, kSwap };
enum Type : u32 { kI8, kU8, kI32, kU32, kI64, kU64, kF16, kBf16, kF32, kF64 };
enum Op : u32 { kSum, kProduct, kMin, kMax };

// Two words, then the targets' addresses, then the sources'.
struct Step {
  const u64* words;
  __device__ u32 kind() const { return words[0] & 7; }
  __device__ bool movesLater() const { return words[0] >> 3 & 1; }
  __device__ u32 op() const { return words[0] >> 4 & 3; }
  __device__ u32 alignment() const { return words[0] >> 6 & 31; }  // of all addresses, up to 16
  __device__ u32 targets() const { return words[0] >> 12 & 0x3ff; }
  __device__ u32 sources() const { return words[0] >> 22 & 0x3ff; }
  __device__ u32 value() const { return words[0] >> 32; }  // or the divisor
  __device__ u64 bytes() const { return words[1] >> 8; }   // of each source
  __device__ u32 sourceType() const { return words[1] & 15; }
  __device__ u32 targetType() const { return words[1] >> 4 & 15; }
  __device__ u64 target(u32 i) const { return words[2 + i]; }
  __device__ u64 source(u32 i) const { return words[2 + targets() + i]; }
  __device__ Step next() const { return {words + 2 + targets() + sources()}; }
};

__device__ u64 loadBits(u64 address, u32 size) {
  if (size == 1) return *reinterpret_cast<volatile u8*>(address);
  if (size == 2) return *reinterpret_cast<volatile u16*>(address);
  if (size == 4) return *reinterpret_cast<volatile u32*>(address);
  return *reinterpret_cast<volatile u64*>(address);
}

__device__ void storeBits(u64 address, u32 size, u64 bits) {
  if (size == 1) *reinterpret_cast<u8*>(address) = bits;
  else if (size == 2) *reinterpret_cast<u16*>(address) = bits;
  else if (size == 4) *reinterpret_cast<u32*>(address) = bits;
  else *reinterpret_cast<u64*>(address) = bits;
}

__device__ u32 sizeOf(u32 type) { return 0x8422884411ull >> 4 * type & 15; }

__device__ u32 addFloats(u32 a, u32 b) { return __float_as_uint(__uint_as_float(a) + __uint_as_float(b)); }

// Copies, or sums as floats, kWidth vectors a block apart. Loads go out in batches to hide latency.
template <int kWidth>
__device__ void sumVectors(Step step, u64 offset) {
  constexpr int kBatch = 8 / kWidth;
  constexpr u64 kApart = kThreads * sizeof(uint4);
  const u32 sources = step.sources();
  uint4 total[kWidth] = {};
#pragma unroll 1
  for (u32 first = 0; first < sources; first += kBatch) {
    uint4 values[kBatch][kWidth] = {};
#pragma unroll
    for (int s = 0; s < kBatch; s++) {
      if (first + s >= sources) continue;
      const u64 from = step.source(first + s) + offset;
#pragma unroll
      for (int w = 0; w < kWidth; w++) values[s][w] = loadVector(from + w * kApart);
    }
#pragma unroll
    for (int s = 0; s < kBatch; s++) {
      if (first + s >= sources) continue;
#pragma unroll
      for (int w = 0; w < kWidth; w++) {
        const uint4 a = total[w], b = values[s][w];
        total[w] = s == 0 && first == 0
            ? b : uint4{addFloats(a.x, b.x), addFloats(a.y, b.y), addFloats(a.z, b.z), addFloats(a.w, b.w)};
      }
    }
  }
#pragma unroll 1
  for (u32 t = 0; t < step.targets(); t++) {
    const u64 to = step.target(t) + offset;
#pragma unroll
    for (int w = 0; w < kWidth; w++) storeVector(to + w * kApart, total[w]);
  }
}

// Each of these says how a type's bits become its accumulator, and back.
template <typename Stored, typename Wide>
struct Integer {
  using Raw = Stored;
  using Acc = Wide;
  __device__ static Acc widen(Raw bits) { return bits; }
  __device__ static Raw narrow(Acc value) { return Raw(value); }
};

struct Single {
  using Raw = u32;
  using Acc = float;
  __device__ static Acc widen(Raw bits) { return __uint_as_float(bits); }
  __device__ static Raw narrow(Acc value) { return value != value ? 0x7fffffff : __float_as_uint(value); }
};

struct Double {
  using Raw = u64;
  using Acc = double;
  __device__ static Acc widen(Raw bits) { return __longlong_as_double(bits); }
  __device__ static Raw narrow(Acc value) { return value != value ? ~0ull >> 1 : __double_as_longlong(value); }
};

struct Half {
  using Raw = u16;
  using Acc = float;
  __device__ static Acc widen(Raw bits) { return halfToFloat(bits); }
  __device__ static Raw narrow(Acc value) { return value != value ? 0x7fff : floatToHalf(value); }
};

struct Brain {
  using Raw = u16;
  using Acc = float;
  __device__ static Acc widen(Raw bits) { return __uint_as_float(u32(bits) << 16); }
  __device__ static Raw narrow(Acc value) {
    const u32 bits = __float_as_uint(value);
    return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  }
};

// Integers are compared as signed, and added and multiplied as unsigned, which wraps round.
template <typename T>
__device__ T combine(T a, T b, u32 op) {
  if constexpr (std::is_integral_v<T>) {
    using U = std::make_unsigned_t<T>;
    return op == kSum ? T(U(a) + U(b)) : op == kProduct ? T(U(a) * U(b)) : op == kMin ? min(a, b) : max(a, b);
  } else {
    return op == kProduct ? a * b : op == kSum || a != a || b != b ? a + b : op == kMin ? fmin(a, b) : fmax(a, b);
  }
}

// Reduces one vector within one type. With the bits in `flip` flipped, unsigned compares as signed.
template <typename Element>
__device__ void reduceVector(Step step, u64 offset, typename Element::Raw flip) {
  using Raw = typename Element::Raw;
  constexpr int kCount = sizeof(uint4) / sizeof(Raw);
  union { uint4 vector; Raw raw[kCount]; } now{loadVector(step.source(0) + offset)};
  uint4 next = loadVector(step.source(1) + offset);
  typename Element::Acc total[kCount];
#pragma unroll
  for (int i = 0; i < kCount; i++) total[i] = Element::widen(now.raw[i] ^ flip);
#pragma unroll 1
  for (u32 s = 2; s <= step.sources(); s++) {
    now.vector = next;
    if (s < step.sources()) next = loadVector(step.source(s) + offset);
    auto each = [&](u32 op) {
#pragma unroll
      for (int i = 0; i < kCount; i++) total[i] = combine(total[i], Element::widen(now.raw[i] ^ flip), op);
    };
    const u32 op = step.op();
    if (op == kSum) each(kSum);
    else if (op == kProduct) each(kProduct);
    else if (op == kMin) each(kMin);
    else each(kMax);
  }
  if constexpr (!std::is_integral_v<typename Element::Acc>) {
    if (step.value() != 1) {
#pragma unroll
      for (int i = 0; i < kCount; i++) total[i] /= step.value();
    }
  }
#pragma unroll
  for (int i = 0; i < kCount; i++) now.raw[i] = Element::narrow(total[i]) ^ flip;
#pragma unroll 1
  for (u32 t = 0; t < step.targets(); t++) storeVector(step.target(t) + offset, now.vector);
}

// An element of any type, as the bits of a float, a double, or an integer that compares as signed.
__device__ u64 widen(u64 bits, u32 type, u64 flip) {
  return type == kI8 ? i64((signed char)bits) : type == kI32 ? i64(int(bits))
       : type == kF16 ? __float_as_uint(Half::widen(bits)) : type == kBf16 ? bits << 16 : bits ^ flip;
}

__device__ u64 finish(u64 total, u32 type, u32 divisor) {
  if (type == kF64) return Double::narrow(Double::widen(total) / divisor);
  if (type >= kF16) {
    const float value = Single::widen(total) / divisor;
    return type == kF16 ? Half::narrow(value) : type == kBf16 ? Brain::narrow(value) : Single::narrow(value);
  }
  if (divisor == 1) return total;
  const bool isSigned = type % 2 == 0;
  if (type < kI64) total = isSigned ? i64(int(total)) : i64(u32(total));
  const bool negative = isSigned && i64(total) < 0;
  const u64 quotient = (negative ? -total : total) / divisor;
  return negative ? -quotient : quotient;
}

// Reduces one element, of any types and at any alignment.
__device__ void reduceElement(Step step, u64 index) {
  const u32 type = step.sourceType(), size = sizeOf(type), op = step.op();
  const u64 flip = type == kU64 && op >= kMin ? 1ull << 63 : 0;
  u64 total = 0;
#pragma unroll 1
  for (u32 s = 0; s < step.sources(); s++) {
    const u64 value = widen(loadBits(step.source(s) + index * size, size), type, flip);
    if (s == 0) total = value;
    else if (type == kF64) total = __double_as_longlong(combine(Double::widen(total), Double::widen(value), op));
    else if (type >= kF16) total = __float_as_uint(combine(Single::widen(total), Single::widen(value), op));
    else total = combine<i64>(total, value, op);
  }
  total = finish(total ^ flip, step.targetType(), step.value());
  const u32 targetSize = sizeOf(step.targetType());
#pragma unroll 1
  for (u32 t = 0; t < step.targets(); t++) storeBits(step.target(t) + index * targetSize, targetSize, total);
}

// Exchanges the target's bytes with the source's.
__device__ void swapRanges(Step step, u32 thread) {
  const u64 bytes = step.bytes(), threads = u64(gridDim.x) * kThreads;
  const u64 vectors = step.alignment() == 16 ? bytes & ~15ull : 0;
#pragma unroll 1
  for (u64 at = u64(thread) * 16; at < vectors; at += threads * 16) {
    const uint4 one = loadVector(step.target(0) + at), other = loadVector(step.source(0) + at);
    storeVector(step.target(0) + at, other);
    storeVector(step.source(0) + at, one);
  }
  const u32 lowBits = step.alignment() | u32(bytes) | 8, size = lowBits & -lowBits;
#pragma unroll 1
  for (u64 at = vectors + u64(thread) * size; at < bytes; at += threads * size) {
    const u64 one = loadBits(step.target(0) + at, size), other = loadBits(step.source(0) + at, size);
    storeBits(step.target(0) + at, size, other);
    storeBits(step.source(0) + at, size, one);
  }
}

// All that the fast path leaves, from byte `start` on. Not inlined, so it costs that path nothing.
__device__ __noinline__ void moveRest(Step step, u64 start, u32 thread) {
  const u64 bytes = step.bytes(), threads = u64(gridDim.x) * kThreads;
  if (step.kind() == kSwap) return swapRanges(step, thread);
  if (step.kind() == kCopy) {
    const u32 lowBits = step.alignment() | u32(bytes) | 8, size = lowBits & -lowBits;
#pragma unroll 1
    for (u64 at = start + u64(thread) * size; at < bytes; at += threads * size) {
      const u64 bits = loadBits(step.source(0) + at, size);
#pragma unroll 1
      for (u32 t = 0; t < step.targets(); t++) storeBits(step.target(t) + at, size, bits);
    }
    return;
  }
  const u32 type = step.sourceType();
  if (step.alignment() == 16 && type == step.targetType() && step.sources() > 1 && (type >= kF16 || step.value() == 1)) {
    const u64 flip = type % 2 == 1 && step.op() >= kMin ? 1ull << (8 * sizeOf(type) - 1) : 0;
#pragma unroll 1
    for (u64 at = start + u64(thread) * 16; at + 16 <= bytes; at += threads * 16) {
      if (type <= kU8) reduceVector<Integer<signed char, int>>(step, at, flip);
      else if (type <= kU32) reduceVector<Integer<int, int>>(step, at, flip);
      else if (type <= kU64) reduceVector<Integer<i64, i64>>(step, at, flip);
      else if (type == kF16) reduceVector<Half>(step, at, 0);
      else if (type == kBf16) reduceVector<Brain>(step, at, 0);
      else if (type == kF32) reduceVector<Single>(step, at, 0);
      else reduceVector<Double>(step, at, 0);
    }
    start = bytes & ~15ull;
  }
  const u32 shift = __ffs(sizeOf(type)) - 1;
#pragma unroll 1
  for (u64 index = (start >> shift) + thread; index < bytes >> shift; index += threads) reduceElement(step, index);
}

constexpr u32 kRow = kThreads * sizeof(uint4);

// The bytes that the fast path takes.
__device__ u64 vectorBytes(Step step) {
  return step.kind() <= kSumOfFloats && step.alignment() == 16 ? step.bytes() & ~15ull : 0;
}

// Those of them that go two rows to a block. Where there are blocks enough, one row each ends sooner.
__device__ u64 pairedBytes(Step step) {
  return step.bytes() <= gridDim.x * kRow ? 0 : vectorBytes(step) & ~u64(2 * kRow - 1);
}

// Runs a move as block number `block`. Returns this block's number for the next one,
// so that small steps go to different blocks. Bounds are worked out anew, to spare registers.
__device__ u32 move(Step step, u32 block) {
#pragma unroll 1
  for (u64 at = block * 2 * kRow + threadIdx.x * 16, end = pairedBytes(step); at < end; at += gridDim.x * 2 * kRow) {
    sumVectors<2>(step, at);
  }
#pragma unroll 1
  for (u64 at = pairedBytes(step) + block * kRow + threadIdx.x * 16; at < vectorBytes(step); at += gridDim.x * kRow) {
    sumVectors<1>(step, at);
  }
  if (vectorBytes(step) < step.bytes()) moveRest(step, vectorBytes(step), block * kThreads + threadIdx.x);
  const u32 used = min(u64(gridDim.x), (step.bytes() + kRow - 1) / kRow);
  return block >= used ? block - used : block + gridDim.x - used;
}

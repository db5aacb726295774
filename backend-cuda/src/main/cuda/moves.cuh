// One chunk of a copy or a reduction, by one block. Given the few functions of instructions.cuh,
// this also compiles for a CPU, where MovesTest runs it.
#include "elements.cuh"

// The threads that move data.
constexpr u32 kThreads = 512, kWarps = kThreads / 32;

// A warp takes a tile of some rows, and a row is one vector for each lane.
constexpr u32 kRow = 32 * sizeof(uint4);

// The list, and copies of two steps in which every operand is an address. Places in them are
// offsets, since a pointer would take two registers.
constexpr u32 kMaxWords = 512;
__shared__ u64 words[3 * kMaxWords];

// Two words, then the targets, then the sources.
struct Move {
  u32 at;
  __device__ u32 targets() const { return u32(words[at]) & 63; }
  __device__ u32 sources() const { return u32(words[at]) >> 6 & 63; }
  __device__ u32 wideSources() const { return u32(words[at]) >> 12 & 63; }
  __device__ u32 scaledSource() const { return u32(words[at]) >> 18 & 63; }  // from 1, or 0
  __device__ bool wideTargets() const { return u32(words[at]) >> 24 & 1; }
  __device__ u32 divisor() const { return words[at] >> 32; }                 // 0 for a copy
  __device__ u64 count() const { return words[at + 1]; }
  __device__ u64 target(u32 i) const { return words[at + 2 + i]; }
  __device__ u64 source(u32 i) const { return words[at + 2 + targets() + i]; }
  __device__ Move next() const { return {at + 2 + targets() + sources()}; }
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

template <int kRows>
__device__ void loadTile(uint4 (&tile)[kRows], u64 address, u32 at, u32 end) {
#pragma unroll
  for (int row = 0; row < kRows; row++) {
    tile[row] = at + row * kRow < end ? loadVector(address + at + row * kRow) : uint4{};
  }
}

template <int kRows>
__device__ void storeTile(const uint4 (&tile)[kRows], Move move, u32 at, u32 end) {
#pragma unroll 1
  for (u32 t = 0; t < move.targets(); t++) {
    const u64 to = move.target(t) + at;
#pragma unroll
    for (int row = 0; row < kRows; row++) {
      if (at + row * kRow < end) storeVector(to + row * kRow, tile[row]);
    }
  }
}

// Where this thread starts, if its warp takes the `warp`th tile.
template <int kRows>
__device__ u32 tileStart(u32 warp) { return warp * kRows * kRow + threadIdx.x % 32 * sizeof(uint4); }

// Each of the two loops below keeps this many loads in flight in every thread, to hide latency.
constexpr int kLoads = 8;

__device__ void copyVectors(Move move, u32 warp, u32 end) {
#pragma unroll 1
  for (u32 at = tileStart<kLoads>(warp); at < end; at += kWarps * kLoads * kRow) {
    uint4 tile[kLoads];
    loadTile(tile, move.source(0), at, end);
    storeTile(tile, move, at, end);
  }
}

template <typename Element>
struct Sum {
  float2 parts[4];
  __device__ void set(uint4 v) {
    const u32 bits[] = {v.x, v.y, v.z, v.w};
#pragma unroll
    for (int i = 0; i < 4; i++) parts[i] = Element::unpack(bits[i]);
  }
  __device__ void add(uint4 v) {
    Sum other;
    other.set(v);
#pragma unroll
    for (int i = 0; i < 4; i++) parts[i] = {parts[i].x + other.parts[i].x, parts[i].y + other.parts[i].y};
  }
  __device__ uint4 get() const {
    return {Element::pack(parts[0]), Element::pack(parts[1]), Element::pack(parts[2]), Element::pack(parts[3])};
  }
};

template <typename Element, int kBatch>
__device__ void sumTiles(Move move, u32 warp, u32 end) {
  constexpr int kRows = kLoads / kBatch;
#pragma unroll 1
  for (u32 at = tileStart<kRows>(warp); at < end; at += kWarps * kRows * kRow) {
    uint4 tiles[kBatch][kRows];
#pragma unroll
    for (int s = 0; s < kBatch; s++) loadTile(tiles[s], move.source(s), at, u32(s) < move.sources() ? end : 0);
#pragma unroll
    for (int row = 0; row < kRows; row++) {
      Sum<Element> sum;
      sum.set(tiles[0][row]);
#pragma unroll
      for (int s = 1; s < kBatch; s++) {
        if (u32(s) < move.sources()) sum.add(tiles[s][row]);
      }
#pragma unroll 1
      for (u32 s = kBatch; kBatch == 8 && s < move.sources() && at + row * kRow < end; s++) {
        sum.add(loadVector(move.source(s) + at + row * kRow));
      }
      tiles[0][row] = sum.get();
    }
    storeTile(tiles[0], move, at, end);
  }
}

template <typename Element>
__device__ void sumVectors(Move move, u32 warp, u32 end) {
  if (move.sources() == 2) sumTiles<Element, 2>(move, warp, end);
  else if (move.sources() <= 4) sumTiles<Element, 4>(move, warp, end);
  else sumTiles<Element, 8>(move, warp, end);
}

// Any reduction of one vector. With the bits in `flip` flipped, unsigned compares as signed. Only
// halves have wide operands here, each of which is two vectors.
template <typename Element>
__device__ void reduceVector(Move move, u32 op, u32 at, typename Element::Raw flip) {
  using Raw = typename Element::Raw;
  using Acc = typename Element::Acc;
  constexpr int kCount = sizeof(uint4) / sizeof(Raw);
  constexpr bool kMayBeWide = sizeof(Raw) == 2;
  union { uint4 vector; Raw raw[kCount]; } narrow;
  union { uint4 vectors[sizeof(Acc) / sizeof(Raw)]; Acc values[kCount]; } total{}, next;
#pragma unroll 1
  for (u32 s = 0; s < move.sources(); s++) {
    if (kMayBeWide && s < move.wideSources()) {
#pragma unroll
      for (u32 v = 0; v < sizeof(next) / sizeof(uint4); v++) next.vectors[v] = loadVector(move.source(s) + 2 * u64(at) + 16 * v);
    } else {
      narrow.vector = loadVector(move.source(s) + at);
#pragma unroll
      for (int i = 0; i < kCount; i++) next.values[i] = Element::widen(narrow.raw[i] ^ flip);
    }
    auto each = [&](u32 known) {
#pragma unroll
      for (int i = 0; i < kCount; i++) total.values[i] = combine(total.values[i], next.values[i], known);
    };
    if (s == 0) total = next;
    else if (op == kSum) each(kSum);
    else if (op == kProduct) each(kProduct);
    else if (op == kMin) each(kMin);
    else each(kMax);
  }
  if constexpr (!std::is_integral_v<Acc>) {
    if (move.divisor() != 1) {
#pragma unroll
      for (int i = 0; i < kCount; i++) total.values[i] /= move.divisor();
    }
  }
#pragma unroll
  for (int i = 0; i < kCount; i++) narrow.raw[i] = Element::narrow(total.values[i]) ^ flip;
#pragma unroll 1
  for (u32 t = 0; t < move.targets(); t++) {
    if (kMayBeWide && move.wideTargets()) {
#pragma unroll
      for (u32 v = 0; v < sizeof(total) / sizeof(uint4); v++) storeVector(move.target(t) + 2 * u64(at) + 16 * v, total.vectors[v]);
    } else {
      storeVector(move.target(t) + at, narrow.vector);
    }
  }
}

__device__ __noinline__ void reduceVectors(Move move, u32 type, u32 op, u32 warp, u32 end) {
  const u64 flip = type % 2 == 1 && op >= kMin ? 1ull << (8 * sizeOf(type) - 1) : 0;
#pragma unroll 1
  for (u32 at = tileStart<1>(warp); at < end; at += kWarps * kRow) {
    if (type <= kU8) reduceVector<Integer<signed char, int>>(move, op, at, flip);
    else if (type <= kU32) reduceVector<Integer<int, int>>(move, op, at, flip);
    else if (type <= kU64) reduceVector<Integer<i64, i64>>(move, op, at, flip);
    else if (type == kF16) reduceVector<Half>(move, op, at, 0);
    else if (type == kBf16) reduceVector<Bfloat>(move, op, at, 0);
    else if (type == kF32) reduceVector<Single>(move, op, at, 0);
    else reduceVector<Double>(move, op, at, 0);
  }
}

// Any reduction, at any alignment, an element at a time.
__device__ __noinline__ void reduceElements(Move move, u32 type, u32 op, u64 factor, u32 first, u32 count) {
  const u32 wide = accumulatorOf(type), result = move.wideTargets() ? wide : type;
#pragma unroll 1
  for (u32 index = first + threadIdx.x; index < count; index += kThreads) {
    u64 total = 0;
#pragma unroll 1
    for (u32 s = 0; s < move.sources(); s++) {
      const u32 given = s < move.wideSources() ? wide : type;
      u64 value = widenAny(loadBits(move.source(s) + u64(index) * sizeOf(given), sizeOf(given)), given);
      if (s + 1 == move.scaledSource()) {
        value = widenAny(narrowAny(combineAny(value, widenAny(factor, type), type, kProduct), type, 1), type);
      }
      total = s == 0 ? value : combineAny(total, value, type, op);
    }
    total = narrowAny(total, result, move.divisor());
#pragma unroll 1
    for (u32 t = 0; t < move.targets(); t++) storeBits(move.target(t) + u64(index) * sizeOf(result), sizeOf(result), total);
  }
}

// A copy in the largest units that `lowBits`, the union of its addresses and its ends, allows.
__device__ __noinline__ void copyUnits(Move move, u32 lowBits, u32 start, u32 end) {
  const u32 size = (lowBits | 8) & -(lowBits | 8);
#pragma unroll 1
  for (u32 at = start + threadIdx.x * size; at < end; at += 4 * kThreads * size) {
    u64 units[4] = {};
#pragma unroll
    for (u32 i = 0; i < 4; i++) {
      if (at + i * kThreads * size < end) units[i] = loadBits(move.source(0) + at + i * kThreads * size, size);
    }
#pragma unroll 1
    for (u32 t = 0; t < move.targets(); t++) {
#pragma unroll
      for (u32 i = 0; i < 4; i++) {
        if (at + i * kThreads * size < end) storeBits(move.target(t) + at + i * kThreads * size, size, units[i]);
      }
    }
  }
}

// Moves `count` elements between resolved addresses, with this warp as number `warp`. Returns its
// number for the next move, so that small moves go to different warps. `lowBits` is the union of
// the addresses' last four bits.
__device__ u32 moveChunk(Move move, u32 type, u32 op, u64 factor, u32 count, u32 lowBits, u32 warp) {
  const u32 bytes = count * sizeOf(type);
  u32 vectorBytes = lowBits == 0 ? bytes & ~15u : 0;
  if (move.divisor() == 0) {
    copyVectors(move, warp, vectorBytes);
    if (vectorBytes < bytes) copyUnits(move, lowBits | bytes, vectorBytes, bytes);
    return (warp + kWarps - (bytes + kLoads * kRow - 1) / (kLoads * kRow) % kWarps) % kWarps;
  }
  const bool wide = move.wideSources() > 0 || move.wideTargets();
  const bool plainSum = op == kSum && !wide && move.divisor() == 1 && move.sources() > 1;
  if (move.scaledSource() != 0 || type >= kE4M3 || (type < kF16 && (wide || move.divisor() != 1))) vectorBytes = 0;
  else if (plainSum && type == kF32) sumVectors<Single>(move, warp, vectorBytes);
  else if (plainSum && type == kBf16) sumVectors<Bfloat>(move, warp, vectorBytes);
  else if (plainSum && type == kF16) sumVectors<Half>(move, warp, vectorBytes);
  else reduceVectors(move, type, op, warp, vectorBytes);
  if (vectorBytes < bytes) reduceElements(move, type, op, factor, vectorBytes / sizeOf(type), count);
  return warp;
}

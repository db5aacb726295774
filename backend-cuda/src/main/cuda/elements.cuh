// The element types, and how two elements are combined. Reduction and SmallFloats define both.
#include <type_traits>

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using i64 = long long;

enum Type : u32 { kI8, kU8, kI32, kU32, kI64, kU64, kF16, kBf16, kF32, kF64, kE4M3, kE5M2 };
enum Op : u32 { kSum, kProduct, kMin, kMax };

__device__ u32 sizeOf(u32 type) { return 0x118422884411ull >> 4 * type & 15; }
__device__ u32 accumulatorOf(u32 type) { return 0x889888543232ull >> 4 * type & 15; }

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
  // The same for the two halves of a 32-bit word, or here for the one float that it holds.
  __device__ static float2 unpack(u32 word) { return {widen(word), 0}; }
  __device__ static u32 pack(float2 values) { return __float_as_uint(values.x); }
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
  __device__ static float2 unpack(u32 word) { return {widen(word), widen(word >> 16)}; }
  __device__ static u32 pack(float2 values) { return narrow(values.x) | u32(narrow(values.y)) << 16; }
};

struct Bfloat {
  using Raw = u16;
  using Acc = float;
  __device__ static Acc widen(Raw bits) { return __uint_as_float(u32(bits) << 16); }
  __device__ static Raw narrow(Acc value) {
    const u32 bits = __float_as_uint(value);
    return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  }
  __device__ static float2 unpack(u32 word) { return {widen(word), __uint_as_float(word & 0xffff0000)}; }
#ifdef HAS_BFLOAT16
  __device__ static u32 pack(float2 values) { return floatsToBfloats(values.x, values.y); }
#else
  __device__ static u32 pack(float2 values) { return narrow(values.x) | u32(narrow(values.y)) << 16; }
#endif
};

__device__ float byteToFloat(u32 bits, u32 type) {
  if (type == kE5M2) return halfToFloat(bits << 8);
  return (bits & 0x7f) == 0x7f ? __uint_as_float(0x7fffffff) : 256 * halfToFloat((bits & 0x80) << 8 | (bits & 0x7f) << 7);
}

__device__ u32 floatToByte(float value, u32 type) {
  if (value != value) return 0x7f;
  const int mantissa = type == kE5M2 ? 2 : 3, bias = type == kE5M2 ? 15 : 7;
  const float size = fminf(fabsf(value), type == kE5M2 ? 57344.f : 448.f);
  const int exponent = max(int(__float_as_uint(size) >> 23) - 127, 1 - bias);
  const int units = int(rintf(size * __uint_as_float(u32(127 + mantissa - exponent) << 23)));
  return (__float_as_uint(value) >> 24 & 0x80) | (((exponent + bias - 1) << mantissa) + units);
}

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

// The functions below take any type, as the bits of a float, a double or a 64-bit integer.
__device__ u64 widenAny(u64 bits, u32 type) {
  return type == kI8 ? i64((signed char)bits) : type == kI32 ? i64(int(bits))
       : type == kF16 ? __float_as_uint(Half::widen(bits)) : type == kBf16 ? u32(bits << 16)
       : type >= kE4M3 ? __float_as_uint(byteToFloat(u8(bits), type)) : bits;
}

__device__ u64 combineAny(u64 a, u64 b, u32 type, u32 op) {
  if (type == kF64) return __double_as_longlong(combine(Double::widen(a), Double::widen(b), op));
  if (type >= kF16) return __float_as_uint(combine(Single::widen(a), Single::widen(b), op));
  const u64 flip = type == kU64 && op >= kMin ? 1ull << 63 : 0;
  return combine<i64>(a ^ flip, b ^ flip, op) ^ flip;
}

__device__ u64 narrowAny(u64 total, u32 type, u32 divisor) {
  if (type == kF64) return Double::narrow(Double::widen(total) / divisor);
  if (type >= kF16) {
    const float value = Single::widen(total) / divisor;
    return type == kF16 ? Half::narrow(value) : type == kBf16 ? Bfloat::narrow(value)
         : type == kF32 ? Single::narrow(value) : floatToByte(value, type);
  }
  if (divisor == 1) return total;
  const bool isSigned = type % 2 == 0;
  if (type < kI64) total = isSigned ? i64(int(total)) : i64(u32(total));
  const bool negative = isSigned && i64(total) < 0;
  const u64 quotient = (negative ? -total : total) / divisor;
  return negative ? -quotient : quotient;
}

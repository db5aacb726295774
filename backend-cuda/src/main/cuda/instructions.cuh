// The instructions that C++ cannot name.

// Volatile, because a peer may have written the data while this kernel ran.
__device__ uint4 loadVector(unsigned long long address) {
  uint4 v;
  asm volatile("ld.volatile.global.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w) : "l"(address) : "memory");
  return v;
}

__device__ void storeVector(unsigned long long address, uint4 v) {
  asm volatile("st.global.v4.u32 [%4], {%0, %1, %2, %3};"
               :: "r"(v.x), "r"(v.y), "r"(v.z), "r"(v.w), "l"(address) : "memory");
}

__device__ unsigned long long loadWord(unsigned long long address) {
  unsigned long long value;
  asm volatile("ld.relaxed.sys.global.u64 %0, [%1];" : "=l"(value) : "l"(address) : "memory");
  return value;
}

__device__ unsigned long long acquireWord(unsigned long long address) {
  unsigned long long value;
  asm volatile("ld.acquire.sys.global.u64 %0, [%1];" : "=l"(value) : "l"(address) : "memory");
  return value;
}

__device__ void storeWord(unsigned long long address, unsigned long long value) {
  asm volatile("st.relaxed.sys.global.u64 [%0], %1;" :: "l"(address), "l"(value) : "memory");
}

__device__ void storeLowHalf(unsigned long long address, unsigned value) {
  asm volatile("st.relaxed.sys.global.u32 [%0], %1;" :: "l"(address), "r"(value) : "memory");
}

// Orders this thread's accesses, and those that it has seen, for every device and the host.
__device__ void fence() { asm volatile("fence.acq_rel.sys;" ::: "memory"); }

// The same, and no later load overtakes an earlier store.
__device__ void fenceAll() { asm volatile("fence.sc.sys;" ::: "memory"); }

// Waits until so many of the block's threads have come to the barrier with this number.
template <int kNumber, int kCount>
__device__ void barrier() { asm volatile("barrier.sync %0, %1;" :: "n"(kNumber), "n"(kCount) : "memory"); }

__device__ float halfToFloat(unsigned short bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

__device__ unsigned short floatToHalf(float value) {
  unsigned short bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}

#if __CUDA_ARCH__ >= 800
#define HAS_BFLOAT16
__device__ unsigned floatsToBfloats(float low, float high) {
  unsigned bits;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
  return bits;
}
#endif

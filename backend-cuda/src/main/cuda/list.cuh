// How a step list lies in the kernel's parameter, which StepEncoding writes. The offsets are those
// of Port and StepList.

constexpr u32 kMaxPorts = 32, kBlockScratchBytes = 320;
constexpr u32 kControlBytes = 512, kHeaderBytes = 64, kSignature = 8, kOperands = 24;
constexpr u32 kOfferHeaders = 256, kFreed = 384, kInUse = 400, kWithdrawn = 408, kCounts = 448;
constexpr u32 kStatus = 0, kDone = 64, kMismatch = 128, kWaits = 192, kDoorbells = 704;

enum Status : u32 { kRunning, kFail, kAbort, kAbortNow };
enum Kind : u32 { kData, kOffer, kDirect, kFlush };
enum When : u32 { kAlways, kIfDirect, kIfStaged };
enum Scale : u32 { kNoScale, kImmediate, kScaleAt };

// The top two bits of an operand. Then come six bits for a port, and an address or an offset.
enum Operand : u32 { kLocal, kSlot, kRemoteSend, kRemoteReceive };

// Five words, then the ports, then a word for each track, then the loops.
struct List {
  __device__ u64 scratch() const { return words[0]; }
  __device__ u64 control() const { return words[1]; }
  __device__ u64 ticket() const { return words[2]; }
  __device__ u64 scaleValue() const { return words[3]; }
  __device__ u32 ports() const { return u32(words[4]) >> 16 & 255; }
  __device__ u32 tracks() const { return u32(words[4]) >> 24; }
  __device__ u32 doorbell() const { return words[4] >> 32 & 255; }
  __device__ bool resumes() const { return words[4] >> 40 & 1; }
  __device__ bool yields() const { return words[4] >> 41 & 1; }
  __device__ u32 scale() const { return words[4] >> 42 & 3; }
  __device__ u32 trackStart(u32 track) const { return u16(words[5 + 6 * ports() + track]); }
  __device__ u32 trackEnd(u32 track) const { return u32(words[5 + 6 * ports() + track]) >> 16; }
};

constexpr u32 kAllLanes = ~0u;
#define LANE (threadIdx.x % 32)
__device__ List list() { return {}; }

struct Port {
  u32 at;
  __device__ u64 in() const { return words[at] + blockIdx.x * kControlBytes; }
  __device__ u64 out() const { return words[at + 1] + blockIdx.x * kControlBytes; }
  __device__ u64 inSlot(u32 message) const { return words[at + 2] + slot(message); }
  __device__ u64 outSlot(u32 message) const { return words[at + 3] + slot(message); }
  __device__ u64 doorbells() const { return words[at + 4]; }
  __device__ u32 peer() const { return u16(words[at + 5]); }
  __device__ u32 doorbell() const { return u32(words[at + 5]) >> 16 & 255; }
  __device__ u32 capacity(bool offers) const { return offers ? 2 : u32(words[at + 5]) >> 24; }
  __device__ u32 header(bool offers, u32 message) const {
    return (offers ? kOfferHeaders : 0) + (message & (capacity(offers) - 1)) * kHeaderBytes;
  }
  __device__ u64 slot(u32 message) const {
    return u64(blockIdx.x * capacity(false) + (message & (capacity(false) - 1))) * u32(words[at + 5] >> 32);
  }
};

__device__ Port portAt(u32 index) { return {5 + 6 * index}; }

// Five words, then the steps.
struct Loop {
  u32 at;
  __device__ u32 length() const { return u16(words[at]); }
  __device__ u32 blocks() const { return u32(words[at]) >> 16 & 255; }
  __device__ u32 type() const { return u32(words[at]) >> 24 & 15; }
  __device__ u32 op() const { return u32(words[at]) >> 28 & 3; }
  __device__ u32 when() const { return u32(words[at]) >> 30; }
  __device__ u32 lag() const { return words[at] >> 32; }
  __device__ u64 rounds() const { return words[at + 1]; }
  __device__ u32 chunk() const { return words[at + 2]; }
  __device__ u64 signature(u32 i) const { return words[at + 3 + i]; }
};

// Two words, then an offer's operands in the order of ports, or else the moves.
struct Step {
  u32 at;
  __device__ u32 length() const { return u16(words[at]); }
  __device__ u32 kind() const { return u32(words[at]) >> 16; }
  __device__ u32 lag() const { return words[at] >> 32; }
  __device__ u32 sends() const { return words[at + 1]; }
  __device__ u32 receives() const { return words[at + 1] >> 32; }
  __device__ u32 posts() const { return kind() == kFlush ? 0 : sends(); }
  __device__ bool offers() const { return kind() == kOffer; }
  __device__ bool hasMoves() const { return !offers() && length() > 2; }
};

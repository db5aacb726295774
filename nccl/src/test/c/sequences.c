/*
 * Makes a seeded sequence of NCCL calls, legal and illegal, and prints what each rank saw: the codes,
 * and whether the data came out exact. Given each library in turn, the outputs must be the same.
 *
 *   sequences RANKS SEED STEPS
 *
 * The values are small whole numbers, which every type holds exactly in any order of reduction.
 */
#include <math.h>
#include <stdarg.h>

#include "support.h"

#define MOST_RANKS 4
#define MOST_COUNT 70000
#define ROOM (MOST_RANKS * MOST_COUNT * 8 + 64)
#define TRANSCRIPT (1 << 20)
#define SLOTS 3
#define UNTOUCHED 0x5a

enum kind { ALL_REDUCE, REDUCE, REDUCE_SCATTER, BROADCAST, ALL_GATHER, ALL_TO_ALL, GATHER, SCATTER, SHIFT, KINDS };
static const char *const kinds[] = {"AllReduce", "Reduce", "ReduceScatter", "Broadcast", "AllGather",
                                    "AlltoAll", "Gather", "Scatter", "SendRecv"};

/* Floating-point types have an exponent. */
static const struct { const char *name; int bytes, exponent; bool is_signed; } types[] = {
    {"i8", 1, 0, true},   {"u8", 1, 0, false},  {"i32", 4, 0, true},  {"u32", 4, 0, false},
    {"i64", 8, 0, true},  {"u64", 8, 0, false}, {"f16", 2, 5, true},  {"f32", 4, 8, true},
    {"f64", 8, 11, true}, {"bf16", 2, 8, true}, {"e4m3", 1, 4, true}, {"e5m2", 1, 5, true}};

enum { PREMUL_HOST = ncclNumOps, PREMUL_DEVICE, OPS };
static const char *const ops[] = {"sum", "prod", "max", "min", "avg", "premul", "premul-device"};

/* One operation. For a shift round the ring, root is the distance. */
struct call {
  int kind, type, op, root, slot, salt;
  size_t count, offset;
  bool in_place;
};

struct member {
  ncclComm_t comm;
  int rank, size;
};

static int seed, steps;
static char *transcripts, *transcript;
static uint64_t state;
static cudaStream_t streams[2];
static char *inputs[SLOTS], *outputs[SLOTS], *factors;
static char wanted[ROOM], found[ROOM];

__attribute__((format(printf, 1, 2))) static void say(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  transcript += vsprintf(transcript, format, arguments);
  va_end(arguments);
}

#define SHOW(call) say("%s -> %d\n", #call, call)

static uint64_t mix(uint64_t x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

static int below(int bound) { return mix(++state) % bound; }

static void encode(char *to, int type, double value) {
  int bytes = types[type].bytes, exponent = types[type].exponent, fraction = 8 * bytes - 1 - exponent;
  uint64_t bits = (int64_t)value;
  if (exponent) {
    int power;
    double mantissa = 2 * frexp(fabs(value), &power) - 1;
    bits = value ? (uint64_t)(power + (1 << (exponent - 1)) - 2) << fraction | (uint64_t)ldexp(mantissa, fraction) : 0;
    bits |= (uint64_t)!!signbit(value) << (8 * bytes - 1);
  }
  memcpy(to, &bits, bytes);
}

static double factor(int rank) { return 1 + rank % 2; }

static double element(const struct call *c, int rank, size_t i) {
  uint64_t draw = mix(((uint64_t)c->salt << 40) + ((uint64_t)rank << 32) + i);
  if (c->type >= ncclFloat8e4m3) return draw % (c->op >= PREMUL_HOST ? 2 : 3);
  return (int)(draw % 4) - types[c->type].is_signed;
}

static double reduced(const struct call *c, int size, size_t i) {
  double result = 0;
  for (int rank = 0; rank < size; rank++) {
    double x = element(c, rank, i) * (c->op >= PREMUL_HOST ? factor(rank) : 1);
    result = rank == 0 ? x : c->op == ncclProd ? result * x : c->op == ncclMax ? fmax(result, x)
             : c->op == ncclMin ? fmin(result, x) : result + x;
  }
  return c->op == ncclAvg ? result / size : result;
}

static double expected(const struct call *c, struct member m, size_t i) {
  size_t n = c->count;
  switch (c->kind) {
    case REDUCE_SCATTER: return reduced(c, m.size, m.rank * n + i);
    case BROADCAST: return element(c, c->root, i);
    case ALL_GATHER: case GATHER: return element(c, i / n, i % n);
    case ALL_TO_ALL: return element(c, i / n, m.rank * n + i % n);
    case SCATTER: return element(c, c->root, m.rank * n + i);
    case SHIFT: return element(c, (m.rank + m.size - c->root) % m.size, i);
    default: return reduced(c, m.size, i);
  }
}

static bool scatters(const struct call *c) { return c->kind == REDUCE_SCATTER || c->kind == ALL_TO_ALL || c->kind == SCATTER; }
static bool gathers(const struct call *c) { return c->kind == ALL_GATHER || c->kind == ALL_TO_ALL || c->kind == GATHER; }

static char *send_of(const struct call *c, struct member m) {
  size_t skip = c->offset + (c->in_place && gathers(c) ? m.rank * c->count : 0);
  return (c->in_place ? outputs : inputs)[c->slot] + skip * types[c->type].bytes;
}

static char *receive_of(const struct call *c, struct member m) {
  size_t skip = c->offset + (c->in_place && scatters(c) ? m.rank * c->count : 0);
  return outputs[c->slot] + skip * types[c->type].bytes;
}

static struct call draw(struct member m, int slot) {
  static const size_t counts[] = {0, 1, 2, 7, 64, 1000, 4099, MOST_COUNT};
  struct call c = {.slot = slot};
  c.kind = below(KINDS), c.type = below(ncclNumTypes), c.op = below(OPS), c.root = below(m.size);
  c.salt = below(1 << 20), c.count = counts[below(LENGTH(counts))], c.offset = below(3);
  c.in_place = below(2) && c.kind != ALL_TO_ALL && c.kind != SHIFT;
  /* NCCL divides first, so a third would be rounded. */
  if (c.kind > REDUCE_SCATTER || (c.op == ncclAvg && m.size == 3 && types[c.type].exponent)) c.op = ncclSum;
  /* On one rank, NCCL 2.32 refuses to scale FP8. */
  if (m.size == 1 && c.type >= ncclFloat8e4m3 && c.op >= ncclAvg) c.op = ncclSum;
  return c;
}

static void prepare(const struct call *c, struct member m, cudaStream_t stream) {
  int bytes = types[c->type].bytes;
  size_t count = c->count * (scatters(c) ? m.size : 1), room = (c->count * m.size + 4) * bytes;
  put(outputs[c->slot], memset(wanted, UNTOUCHED, room), room, stream);
  for (size_t i = 0; i < count; i++) encode(wanted + i * bytes, c->type, element(c, m.rank, i));
  put(send_of(c, m), wanted, count * bytes, stream);
  encode(wanted, c->type, factor(m.rank));
  put(factors + 8 * c->slot, wanted, bytes, stream);
}

static ncclResult_t issue(const struct call *c, struct member m, cudaStream_t s) {
  char *from = send_of(c, m), *to = receive_of(c, m), scalar[8];
  size_t n = c->count;
  ncclRedOp_t op = c->op;
  encode(scalar, c->type, factor(m.rank));
  if (c->op == PREMUL_HOST) OK(ncclRedOpCreatePreMulSum(&op, scalar, c->type, ncclScalarHostImmediate, m.comm));
  if (c->op == PREMUL_DEVICE) OK(ncclRedOpCreatePreMulSum(&op, factors + 8 * c->slot, c->type, ncclScalarDevice, m.comm));
  ncclResult_t result;
  switch (c->kind) {
    case ALL_REDUCE: result = ncclAllReduce(from, to, n, c->type, op, m.comm, s); break;
    case REDUCE: result = ncclReduce(from, m.rank == c->root ? to : NULL, n, c->type, op, c->root, m.comm, s); break;
    case REDUCE_SCATTER: result = ncclReduceScatter(from, to, n, c->type, op, m.comm, s); break;
    case BROADCAST:
      result = c->in_place ? ncclBcast(to, n, c->type, c->root, m.comm, s)
                           : ncclBroadcast(from, to, n, c->type, c->root, m.comm, s);
      break;
    case ALL_GATHER: result = ncclAllGather(from, to, n, c->type, m.comm, s); break;
    case ALL_TO_ALL: result = ncclAlltoAll(from, to, n, c->type, m.comm, s); break;
    case GATHER: result = ncclGather(from, to, n, c->type, c->root, m.comm, s); break;
    case SCATTER: result = ncclScatter(from, to, n, c->type, c->root, m.comm, s); break;
    default:
      OK(ncclGroupStart());
      OK(ncclSend(from, n, c->type, (m.rank + c->root) % m.size, m.comm, s));
      OK(ncclRecv(to, n, c->type, (m.rank + m.size - c->root) % m.size, m.comm, s));
      result = ncclGroupEnd();
  }
  result = settle(m.comm, result);
  if (c->op >= PREMUL_HOST) OK(ncclRedOpDestroy(op, m.comm));
  return result;
}

static void report(const struct call *c, struct member m, cudaStream_t stream, ncclResult_t result) {
  int bytes = types[c->type].bytes;
  bool receives = m.rank == c->root || (c->kind != REDUCE && c->kind != GATHER);
  size_t count = receives * c->count * (gathers(c) ? m.size : 1);
  for (size_t i = 0; i < count; i++) encode(wanted + i * bytes, c->type, expected(c, m, i));
  /* Out of place, the element after the result must be as it was. */
  memset(wanted + count * bytes, UNTOUCHED, bytes);
  size_t checked = (count + !c->in_place) * bytes;
  get(found, receive_of(c, m), checked, stream);
  say("%s %zu %s %s root %d%s -> %d %s\n", kinds[c->kind], c->count, types[c->type].name, ops[c->op], c->root,
      c->in_place ? " in place" : "", result, memcmp(wanted, found, checked) ? "WRONG" : "exact");
}

static void single(struct member m) {
  struct call c = draw(m, 0);
  cudaStream_t stream = streams[below(2)];
  prepare(&c, m, stream);
  report(&c, m, stream, issue(&c, m, stream));
}

/* Nested groups, over two communicators and both streams. */
static void grouped(struct member first, struct member second) {
  struct call calls[SLOTS];
  struct member members[SLOTS] = {first, first, second};
  cudaStream_t used[SLOTS];
  ncclResult_t results[SLOTS];
  for (int i = 0; i < SLOTS; i++) {
    calls[i] = draw(members[i], i);
    prepare(&calls[i], members[i], used[i] = streams[below(2)]);
  }
  for (int i = 0; i < SLOTS; i++) {
    OK(ncclGroupStart());
    results[i] = issue(&calls[i], members[i], used[i]);
  }
  for (int i = 0; i < SLOTS; i++) say("GroupEnd -> %d\n", ncclGroupEnd());
  for (int i = 0; i < SLOTS; i++) report(&calls[i], members[i], used[i], results[i]);
}

/* Rank 0 groups its sends, and the others take them one by one. */
static void grouped_unalike(struct member m) {
  struct call calls[SLOTS];
  for (int i = 0; i < SLOTS; i++) {
    calls[i] = draw(m, i);
    calls[i].kind = BROADCAST, calls[i].op = ncclSum, calls[i].root = 0, calls[i].in_place = false;
    prepare(&calls[i], m, streams[0]);
  }
  if (m.rank == 0) OK(ncclGroupStart());
  for (struct call *c = calls; c < calls + SLOTS; c++) {
    for (int peer = 0; m.rank == 0 && peer < m.size; peer++)
      OK(ncclSend(send_of(c, m), c->count, c->type, peer, m.comm, streams[0]));
    OK(ncclRecv(receive_of(c, m), c->count, c->type, 0, m.comm, streams[0]));
  }
  say("sends in one group, as\n");
  ncclResult_t result = m.rank == 0 ? ncclGroupEnd() : ncclSuccess;
  for (int i = 0; i < SLOTS; i++) report(&calls[i], m, streams[0], result);
}

static void illegal(struct member m, int which) {
  ncclComm_t comm = m.comm, child;
  cudaStream_t s = streams[0];
  char *in = inputs[0], *out = outputs[0];
  ncclUniqueId id = meeting->id;
  ncclConfig_t config = new_config();
  ncclRedOp_t op;
  float one = 1;
  int answer;
  void *handle;
  switch (which) {
    case 0:
      SHOW(ncclAllReduce(in, out, 4, ncclNumTypes, ncclSum, comm, s));
      SHOW(ncclAllGather(in, out, 0, -1, comm, s));
      SHOW(ncclAllReduce(in, out, 4, ncclInt32, -1, comm, s));
      SHOW(ncclReduceScatter(in, out, 4, ncclInt32, ncclSum, NULL, s));
      break;
    case 1:
      SHOW(ncclBroadcast(in, out, 4, ncclInt32, m.size, comm, s));
      SHOW(ncclReduce(in, out, 0, ncclInt32, ncclSum, -1, comm, s));
      SHOW(ncclGather(in, out, 4, ncclInt32, m.size, comm, s));
      SHOW(ncclScatter(in, out, 4, ncclInt32, -1, comm, s));
      SHOW(ncclSend(in, 4, ncclInt32, m.size, comm, s));
      SHOW(ncclRecv(out, 4, ncclInt32, -1, comm, s));
      break;
    case 2:
      SHOW(ncclGroupEnd());
      SHOW(ncclGroupStart());
      SHOW(ncclGroupStart());
      SHOW(ncclBcast(out, 4, ncclInt32, m.size, comm, s));
      SHOW(ncclGroupEnd());
      SHOW(ncclGroupEnd());
      SHOW(ncclGroupStart());
      SHOW(ncclCommCount(NULL, &answer));
      SHOW(ncclGroupEnd());
      break;
    case 3:
      SHOW(ncclRedOpDestroy(ncclSum, comm));
      SHOW(ncclRedOpCreatePreMulSum(&op, &one, ncclFloat32, ncclScalarHostImmediate, NULL));
      SHOW(ncclRedOpCreatePreMulSum(&op, &one, ncclFloat32, ncclScalarHostImmediate, comm));
      SHOW(ncclAllReduce(in, out, 4, ncclInt32, op, comm, s));
      SHOW(ncclRedOpDestroy(op, NULL));
      SHOW(ncclRedOpDestroy(op, comm));
      SHOW(ncclRedOpDestroy(op, comm));
      SHOW(ncclAllReduce(in, out, 4, ncclFloat32, op, comm, s));
      break;
    case 4:
      SHOW(ncclGetVersion(NULL));
      SHOW(ncclGetUniqueId(NULL));
      SHOW(ncclCommCount(comm, NULL));
      SHOW(ncclCommUserRank(NULL, &answer));
      SHOW(ncclCommCuDevice(comm, NULL));
      SHOW(ncclCommGetAsyncError(comm, NULL));
      SHOW(ncclCommFinalize(NULL));
      SHOW(ncclCommDestroy(NULL));
      SHOW(ncclCommAbort(NULL));
      SHOW(ncclCommRevoke(comm, 1));
      SHOW(ncclMemFree(NULL));
      break;
    case 5:
      SHOW(ncclCommInitRank(NULL, 1, id, 0));
      SHOW(ncclCommInitRank(&child, 0, id, 0));
      SHOW(ncclCommInitRank(&child, 2, id, 2));
      SHOW(ncclCommInitRank(&child, 2, id, -1));
      SHOW(ncclCommInitRankScalable(&child, 2, 0, 0, &id, NULL));
      SHOW(ncclCommInitAll(NULL, 1, NULL));
      SHOW(ncclCommInitAll(&child, -1, NULL));
      break;
    case 6:
      SHOW(ncclCommInitRankConfig(&child, 1, id, 0, (config.magic = 0, &config)));
      config = new_config();
      SHOW(ncclCommInitRankConfig(&child, 1, id, 0, (config.blocking = 2, &config)));
      config = new_config();
      SHOW(ncclCommInitRankConfig(&child, 1, id, 0, (config.maxCTAs = 0, &config)));
      SHOW(ncclCommInitRankConfig(&child, 1, id, 0, (config.maxCTAs = 2, config.minCTAs = 4, &config)));
      config = new_config();
      SHOW(ncclCommSplit(comm, 0, 0, &child, (config.splitShare = 2, &config)));
      SHOW(ncclCommSplit(NULL, 0, 0, &child, NULL));
      SHOW(ncclCommShrink(comm, NULL, 1, &child, NULL, 0));
      SHOW(ncclCommShrink(comm, &m.rank, 0, &child, NULL, 0));
      SHOW(ncclCommShrink(comm, &m.rank, 1, &child, NULL, 0));
      break;
    default:
      SHOW(ncclCommRegister(NULL, in, ROOM, &handle));
      SHOW(ncclCommRegister(comm, in, ROOM, &handle));
      SHOW(ncclCommDeregister(comm, handle));
      SHOW(ncclCommDeregister(comm, NULL));
      SHOW(ncclCommDeregister(comm, &answer));
  }
}

static struct member adopt(ncclComm_t comm) {
  struct member m = {.comm = comm};
  OK(ncclCommUserRank(comm, &m.rank));
  OK(ncclCommCount(comm, &m.size));
  say("rank %d of %d\n", m.rank, m.size);
  return m;
}

static void use_and_destroy(ncclComm_t comm) {
  if (comm) {
    struct member m = adopt(comm);
    for (int i = 0; i < 3; i++) single(m);
  }
  SHOW(ncclCommDestroy(comm));
}

/* Ranks that skip draws must come level again. */
static void begin_step(int step) { state = ((uint64_t)seed << 40) + ((uint64_t)step << 20); }

static void lifecycles(struct member world) {
  ncclComm_t comm = world.comm, child = NULL;
  int last = world.size - 1;
  begin_step(steps);
  SHOW(ncclCommSplit(comm, world.rank == 2 ? -1 : world.rank / 2, -world.rank, &child, NULL));
  use_and_destroy(child);

  begin_step(steps + 1);
  ncclConfig_t config = new_config();
  config.blocking = 0, config.maxCTAs = 2, config.commName = "second";
  ncclUniqueId id = share_id(world.rank);
  ncclResult_t result = ncclCommInitRankScalable(&child, world.size, world.rank, 1, &id, &config);
  SHOW(settle(child, result));
  single(adopt(child));
  SHOW(settle(child, ncclCommFinalize(child)));
  SHOW(ncclCommDestroy(child));

  begin_step(steps + 2);
  if (world.rank < last) {
    SHOW(ncclCommShrink(comm, &last, 1, &child, NULL, 0));
    use_and_destroy(child);
  }

  begin_step(steps + 3);
  ncclWindow_t window = NULL;
  SHOW(ncclCommWindowRegister(comm, outputs[0], ROOM, &window, 0));
  for (int i = 0; i < 3; i++) single(world);
  SHOW(ncclCommWindowDeregister(comm, window));

  meet();
  SHOW(ncclCommRevoke(comm, 0));
  SHOW(ncclCommRevoke(comm, 0));
  SHOW(ncclBcast(outputs[0], 4, ncclInt32, 0, comm, streams[0]));
  SHOW(ncclCommFinalize(comm));
  SHOW(ncclCommSplit(comm, 0, world.rank, &child, NULL));
  use_and_destroy(child);
}

static void play(int rank, int ranks) {
  transcript = transcripts + rank * TRANSCRIPT;
  use_device(rank);
  for (int i = 0; i < 2; i++) streams[i] = new_stream();
  for (int i = 0; i < SLOTS; i++) {
    OK(ncclMemAlloc((void **)&inputs[i], ROOM));
    OK(ncclMemAlloc((void **)&outputs[i], ROOM));
  }
  OK(ncclMemAlloc((void **)&factors, 8 * SLOTS));
  ncclComm_t comm, reversed;
  SHOW(ncclCommInitRank(&comm, ranks, share_id(rank), rank));
  SHOW(ncclCommSplit(comm, 7, -rank, &reversed, NULL));
  struct member world = adopt(comm), other = adopt(reversed);
  for (int step = 0, wrong = 0; step < steps; step++) {
    begin_step(step);
    int choice = below(16);
    if (choice < 3) illegal(world, wrong++ % 8);
    else if (choice < 6) grouped(world, below(2) ? world : other);
    else if (choice < 7) grouped_unalike(world);
    else single(below(4) ? world : other);
  }
  SHOW(ncclCommFinalize(reversed));
  SHOW(ncclCommFinalize(reversed));
  SHOW(ncclCommDestroy(reversed));
  lifecycles(world);
  SHOW(ncclCommAbort(comm));
}

/* What a stalled run has seen is still worth printing. */
static void on_term(int number) { (void)number; }

int main(int count, char **arguments) {
  int ranks = count == 4 ? atoi(arguments[1]) : 0;
  CHECK(ranks >= 1 && ranks <= MOST_RANKS);
  seed = atoi(arguments[2]), steps = atoi(arguments[3]);
  transcripts = shared(ranks * TRANSCRIPT);
  sigaction(SIGTERM, &(struct sigaction){.sa_handler = on_term, .sa_flags = SA_RESETHAND}, NULL);
  bool ended = run_ranks(ranks, play);
  for (int rank = 0; rank < ranks; rank++) printf("== process %d\n%s", rank, transcripts + rank * TRANSCRIPT);
  return !ended;
}

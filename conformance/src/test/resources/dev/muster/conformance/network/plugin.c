// A network plugin over loopback TCP, for tests.
//
//   -DVERSION=4..12   the table that it exports; another number makes one that Muster cannot use
//   -DCOLLNET=4..12   adds a CollNet that sums floats; from 7, of the same version as the table
//   -DBLOCK_INIT      init waits until PLUGIN_GATE, a file, exists
//   -DNEEDS_SYMBOL    refers to a function that nothing defines
//   -DLOG_AT_EXIT     logs from an atexit handler, as AWS's plugin does
//
// It takes the interface's liberties: every other request is refused, a connection is made only
// once it has been accepted, and version 4 blocks and fills its table in as it starts. From version
// 7 it needs a device handle and irecvConsumed, as Google's plugin does.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OK = 0, SYSTEM_ERROR = 2, INTERNAL_ERROR = 3, INVALID_ARGUMENT = 4, REMOTE_ERROR = 6 };
enum { WARN = 2, INFO = 3, HOST = 1, CUDA = 2, DMA_BUF = 4, UNPACK = 1, FLOAT32 = 7, SUM = 0, REQUESTS = 8, MEMBERS = 16 };

typedef void (*logger)(int level, unsigned long flags, const char *file, int line, const char *format, ...);
static logger say;
#define FAIL(code, ...) (say(WARN, 16, "plugin.c", __LINE__, __VA_ARGS__), code)

// What a version added to a struct, a table or a function's parameters.
#if VERSION >= 7
#define SINCE_7(...) __VA_ARGS__
#else
#define SINCE_7(...)
#endif
#if VERSION >= 8
#define SINCE_8(...) __VA_ARGS__
typedef size_t region_size;
#else
#define SINCE_8(...)
typedef int region_size;
#endif
#if VERSION >= 9
#define SINCE_9(...) __VA_ARGS__
typedef size_t message_size;
#else
#define SINCE_9(...)
typedef int message_size;
#endif
#if VERSION >= 10
#define SINCE_10(...) __VA_ARGS__
#else
#define SINCE_10(...)
#endif
#if VERSION == 10
#define ONLY_10(...) __VA_ARGS__
#else
#define ONLY_10(...)
#endif
#if VERSION >= 11
#define SINCE_11(...) __VA_ARGS__
#else
#define SINCE_11(...)
#endif

struct properties4 { char *name, *pci_path; uint64_t guid; int pointers, speed, port, max_comms; };
struct properties5 {
  char *name, *pci_path;
  uint64_t guid;
  int pointers, SINCE_8(reg_is_global,) SINCE_9(force_flush,) speed, port;
  float latency;
  int max_comms, max_receives;
  SINCE_7(int device_type, device_version;)
  SINCE_9(int parts, part[VERSION >= 12 ? 8 : 4]; size_t max_p2p_bytes, max_coll_bytes;)
  SINCE_11(int max_multi_request;)
  int16_t rail_and_plane[VERSION >= 12 ? 2 : 0];
};
struct config { int traffic_class; };
struct device_handle { int type, version; void *handle; size_t size; int needs_progress; };
SINCE_11(static char context;)
struct handle { struct sockaddr_in at; int dialing; };
struct region { char *start; int size; };
struct request { struct comm *comm; int live, sending, size, room, moved; char *data; };
struct comm { int socket, refuse, next, consumed, regions, members, others[MEMBERS]; struct request requests[REQUESTS]; };

static struct comm *new_comm(int socket) {
  struct comm *comm = calloc(1, sizeof *comm);
  setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
  comm->socket = socket;
  return comm;
}

static int is_readable(int socket, int block) {
  while (poll(&(struct pollfd){socket, POLLIN, 0}, 1, block ? -1 : 0) <= 0) {
    if (!block) return 0;
  }
  return 1;
}

static int dial(struct handle *handle) {
  int made = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (connect(made, (struct sockaddr *)&handle->at, sizeof handle->at) == 0) return made;
  close(made);
  return -1;
}

static int devices(int *count) { return *count = 2, OK; }

static int properties4(int device, struct properties4 *out) {
  *out = (struct properties4){device ? "fast" : "slow", "/sys/devices/virtual", 0x1122334455667788, HOST | CUDA, 1000 << device, 7, 99};
  return OK;
}

static int properties5(int device, struct properties5 *out) {
  memset(out, 0x55, sizeof *out);
  out->name = device ? "fast" : "slow";
  out->pci_path = "/sys/devices/virtual";
  out->pointers = HOST | CUDA | (VERSION >= 6 ? DMA_BUF : 0);
  out->speed = 1000 << device;
  SINCE_7(out->device_type = device ? UNPACK : 0;)
  SINCE_9(out->max_p2p_bytes = 1 << 20;)
  return OK;
}

static int net_listen(SINCE_11(void *own,) int device, struct handle *handle, struct comm **listener) {
  SINCE_11(if (own != &context) return FAIL(INVALID_ARGUMENT, "that is not the context");)
  int made = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  *handle = (struct handle){.at = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}}};
  struct sockaddr *at = (struct sockaddr *)&handle->at;
  if (device != 1) return close(made), FAIL(INVALID_ARGUMENT, "device %d is the slow one", device);
  if (bind(made, at, sizeof handle->at) || listen(made, MEMBERS) || getsockname(made, at, &(socklen_t){sizeof handle->at})) {
    return close(made), SYSTEM_ERROR;
  }
  return *listener = new_comm(made), OK;
}

static int net_connect(SINCE_11(void *own,) int device, ONLY_10(struct config *config,) struct handle *handle,
                       struct comm **comm SINCE_7(, struct device_handle **on_device)) {
  SINCE_11(if (own != &context) return FAIL(INVALID_ARGUMENT, "that is not the context");)
  ONLY_10(if (config->traffic_class != -1) return FAIL(INVALID_ARGUMENT, "a traffic class");)
  SINCE_7((*on_device)->needs_progress = 1;)
  if (!handle->dialing && (handle->dialing = dial(handle)) < 0) return REMOTE_ERROR;
  if (!is_readable(handle->dialing, VERSION == 4)) return *comm = NULL, OK;
  if (read(handle->dialing, &(char){0}, 1) != 1) return close(handle->dialing), REMOTE_ERROR;
  return *comm = new_comm(handle->dialing), OK;
}

static int net_accept(struct comm *listener, struct comm **comm SINCE_7(, struct device_handle **on_device)) {
  SINCE_7((*on_device)->needs_progress = 1;)
  if (!is_readable(listener->socket, VERSION == 4)) return *comm = NULL, OK;
  int accepted = accept4(listener->socket, NULL, NULL, SOCK_CLOEXEC);
  if (send(accepted, "!", 1, MSG_NOSIGNAL) != 1) return close(accepted), REMOTE_ERROR;
  return *comm = new_comm(accepted), OK;
}

static int reg(struct comm *comm, char *data, region_size size, int type, struct region **region) {
  if (type != HOST) return FAIL(INTERNAL_ERROR, "cannot register %zu bytes of a GPU", (size_t)size);
  *region = malloc(sizeof **region);
  **region = (struct region){data, size};
  return comm->regions++, OK;
}

static int reg_dma_buf(struct comm *comm, char *data, size_t size, int type, uint64_t offset, int fd, struct region **region) {
  return type != CUDA ? INVALID_ARGUMENT : FAIL(INTERNAL_ERROR, "cannot register %zu bytes at %lu in dma-buf %d", size, offset, fd);
}

static int dereg(struct comm *comm, struct region *region) { return free(region), comm->regions--, OK; }

static int is_within(struct region *region, char *data, int size) {
  return data >= region->start && data + size <= region->start + region->size;
}

static int begin(struct comm *comm, int sending, char *data, int size, struct region *region, struct request **request) {
  struct request *next = &comm->requests[comm->next % REQUESTS];
  if (!is_within(region, data, size)) return FAIL(INVALID_ARGUMENT, "%d bytes at %p are not registered", size, data);
  if (next->live) return FAIL(INTERNAL_ERROR, "more than %d requests", REQUESTS);
  if ((comm->refuse ^= 1)) return *request = NULL, OK;
  *next = (struct request){comm, 1, sending, size, size, 0, data};
  return comm->next++, *request = next, OK;
}

static int send4(struct comm *comm, char *data, int size, struct region *region, struct request **request) {
  return begin(comm, 1, data, size, region, request);
}

static int send5(struct comm *comm, char *data, message_size size, int tag, struct region *region,
                 SINCE_10(void *profile,) struct request **request) {
  return tag ? FAIL(INVALID_ARGUMENT, "tag %d", tag) : send4(comm, data, size, region, request);
}

static int receive4(struct comm *comm, char *data, int size, struct region *region, struct request **request) {
  return begin(comm, 0, data, size, region, request);
}

static int receive5(struct comm *comm, int n, char **data, message_size *sizes, int *tags, struct region **regions,
                    SINCE_10(void **profiles,) struct request **request) {
  if (n != 1 || *tags SINCE_10(|| *profiles)) return FAIL(INVALID_ARGUMENT, "%d buffers, with tag %d", n, *tags);
  SINCE_7(if (comm->next - comm->consumed == REQUESTS) return FAIL(INTERNAL_ERROR, "no receive was consumed");)
  return receive4(comm, *data, *sizes, *regions, request);
}

static int consumed(struct comm *comm, int n, struct request *request) {
  return n == 1 && request == &comm->requests[comm->consumed++ % REQUESTS] ? OK : FAIL(INTERNAL_ERROR, "consumed out of turn");
}

static int unused(void) { return FAIL(INTERNAL_ERROR, "a function was called that Muster has no use for"); }

static int flush4(struct comm *comm, char *data, int size, struct region *region, struct request **request) {
  say(INFO, 16, "plugin.c", __LINE__, "flushed %d bytes with %ld", size, (long)region);
  return *request = NULL, OK;
}

static int flush5(struct comm *comm, int n, char **data, int *sizes, struct region **regions, struct request **request) {
  return n ? flush4(comm, data[n - 1], sizes[n - 1], regions[n - 1], request) : (*request = NULL, OK);
}

// A message is its size and then its bytes. Requests are tested in the order that they were made.
static int test(struct request *request, int *done, int *size) {
  int head = sizeof request->size;
  *done = 0;
  while (request->data && (request->moved < head || request->moved < head + request->size)) {
    char *at = request->moved < head ? (char *)&request->size + request->moved : request->data + request->moved - head;
    int left = (request->moved < head ? head : head + request->size) - request->moved;
    if (request->moved >= head && request->size > request->room) return FAIL(INVALID_ARGUMENT, "message truncated");
    int socket = request->comm->socket;
    ssize_t count = request->sending ? send(socket, at, left, MSG_DONTWAIT | MSG_NOSIGNAL) : recv(socket, at, left, MSG_DONTWAIT);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return OK;
    if (count <= 0) return REMOTE_ERROR;
    request->moved += count;
  }
  if (size) *size = request->size;
  return request->live = 0, *done = 1, OK;
}

static int close_comm(struct comm *comm) {
  if (comm->regions) return FAIL(INTERNAL_ERROR, "closed with memory registered");
  for (int i = 0; i < comm->members; i++) close(comm->others[i]);
  return close(comm->socket), free(comm), OK;
}

#ifdef COLLNET
// The group's first member stands in for the switch, and all block until it has the sum.
static int coll_connect(struct handle **handles, int members, int rank, struct comm *listener, struct comm **comm) {
  *comm = new_comm(rank ? dial(handles[0]) : -1);
  while (!rank && (*comm)->members < members - 1) {
    (*comm)->others[(*comm)->members++] = accept4(listener->socket, NULL, NULL, SOCK_CLOEXEC);
  }
  return OK;
}

static int reduce_support(int type, int op, int *supported) { return *supported = type == FLOAT32 && op == SUM, OK; }

static int all_reduce(struct comm *comm, float *own, float *sum, message_size count, int type, int op,
                      struct region *own_region, struct region *sum_region, struct request **request) {
  int size = count * sizeof(float), whole = 1;
  if (type != FLOAT32 || op != SUM || !is_within(own_region, (char *)own, size)) return INVALID_ARGUMENT;
  int result = begin(comm, 0, (char *)sum, size, sum_region, request);
  if (result != OK || !*request) return result;
  (*request)->data = NULL;
  say(INFO, 16, "plugin.c", __LINE__, "CollNet sums %d floats", (int)count);
  if (comm->socket >= 0) {
    whole = send(comm->socket, own, size, MSG_NOSIGNAL) == size && recv(comm->socket, sum, size, MSG_WAITALL) == size;
    return whole ? OK : REMOTE_ERROR;
  }
  float *part = malloc(size);
  memcpy(sum, own, size);
  for (int i = 0; i < comm->members; i++) {
    whole &= recv(comm->others[i], part, size, MSG_WAITALL) == size;
    for (int k = 0; k < count; k++) sum[k] += part[k];
  }
  for (int i = 0; i < comm->members; i++) whole &= send(comm->others[i], sum, size, MSG_NOSIGNAL) == size;
  return free(part), whole ? OK : REMOTE_ERROR;
}

static int coll_init(SINCE_11(void **own, uint64_t id,) logger log) {
  SINCE_11(*own = &context;)
  return log ? OK : INVALID_ARGUMENT;
}
#endif

#define JOIN(a, b) a##b
#define NAMED(a, b) JOIN(a, b)
static int init(SINCE_11(void **own, uint64_t id, struct config *config,) logger log SINCE_10(, void *profiler));

#if VERSION == 4
void *ncclNetPlugin_v4[16] = {"Unstarted", init};
static void *later[] = {devices, properties4, net_listen, net_connect, net_accept, reg, dereg,
                        send4, receive4, flush4, test, close_comm, close_comm, close_comm};
#else
void *NAMED(ncclNetPlugin_v, VERSION)[] = {"Unstarted", init, devices, properties5, net_listen, net_connect, net_accept, reg,
#if VERSION >= 6
                                           reg_dma_buf,
#endif
                                           dereg, send5, receive5, flush5, test, close_comm, close_comm, close_comm,
                                           SINCE_7(unused, consumed,) SINCE_9(unused,) SINCE_11(unused, unused)};
#endif

#ifdef COLLNET
void *NAMED(ncclCollNetPlugin_v, COLLNET)[] = {"TestCollNet", coll_init, devices, COLLNET == 4 ? (void *)properties4 : (void *)properties5,
                                               net_listen, coll_connect, reduce_support, reg,
#if COLLNET >= 6
                                               reg_dma_buf,
#endif
                                               dereg, all_reduce, SINCE_8(unused, unused,) flush4, test, close_comm, close_comm,
                                               SINCE_9(unused,) SINCE_11(unused)};
#endif

static void last_words(void) {
  say(INFO, 1, "plugin.c", __LINE__, "closing");
  puts("the plugin logged at exit");
}

static int init(SINCE_11(void **own, uint64_t id, struct config *config,) logger log SINCE_10(, void *profiler)) {
  say = log;
  SINCE_11(if (config->traffic_class != -1) return INVALID_ARGUMENT; *own = &context;)
  SINCE_10(if (profiler) return INVALID_ARGUMENT;)
  NAMED(ncclNetPlugin_v, VERSION)[0] = "TestNet";
#ifdef LOG_AT_EXIT
  atexit(last_words);
#endif
#if VERSION == 4
  memcpy(ncclNetPlugin_v4 + 2, later, sizeof later);
#endif
#ifdef BLOCK_INIT
  while (access(PLUGIN_GATE, F_OK) != 0) usleep(10000);
#endif
#ifdef NEEDS_SYMBOL
  extern void ibv_nowhere(void);
  ibv_nowhere();
#endif
  // More integers and doubles than there are registers for.
  say(INFO, 1, "plugin.c", 7, "v%d %s %ld %#x %c %5.2f %g %g %g %g %g %g %g %g %g %zu %*d 100%%\n", VERSION, "gr\xc3\xbc\xc3\x9f",
      -5000000000L, 255, 'z', 3.14159, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.5, (size_t)1 << 40, 4, 42);
  say(INFO, 1, "plugin.c", 8, "%Lf is not formatted", 1.0L);
  say(INFO, 1, NULL, 9, NULL);
  return OK;
}

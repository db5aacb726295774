/* Uses of the driver API. The argument names one. */
#define _GNU_SOURCE
#include <cuda.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

#define MIB (1ul << 20)
#define GIB (1ul << 30)

static CUcontext start(int device) {
  CUcontext context;
  OK(cuInit(0));
  OK(cuDevicePrimaryCtxRetain(&context, device));
  OK(cuCtxSetCurrent(context));
  return context;
}

static size_t free_bytes(void) {
  size_t bytes, total;
  OK(cuMemGetInfo(&bytes, &total));
  return bytes;
}

static int word_at(CUdeviceptr address) {
  int word;
  OK(cuMemcpyDtoH(&word, address, sizeof word));
  return word;
}

static void await(pid_t child, int expected) {
  int status;
  waitpid(child, &status, 0);
  GIVES(expected, status);
}

static void copies(void) {
  int count;
  GIVES(CUDA_ERROR_NOT_INITIALIZED, cuDeviceGetCount(&count));
  start(0);
  size_t bytes = 40 * MIB + 3;
  unsigned char *sent = malloc(bytes), *back = malloc(bytes);
  for (size_t i = 0; i < bytes; i++) sent[i] = i % 251;
  CUdeviceptr one, two;
  OK(cuMemAlloc(&one, bytes));
  OK(cuMemAlloc(&two, bytes));
  OK(cuMemcpyHtoD(one, sent, bytes));
  OK(cuMemcpyDtoD(two, one, bytes));
  OK(cuMemsetD8(two + 1, 0xab, 10));
  OK(cuMemsetD16(two + 14, 0x0102, 4));
  OK(cuMemcpyDtoH(back, two, bytes));
  memset(sent + 1, 0xab, 10);
  memcpy(sent + 14, "\2\1\2\1\2\1\2\1", 8);
  OK(memcmp(sent, back, bytes));
  GIVES(CUDA_ERROR_INVALID_VALUE, cuMemAlloc(NULL, 1));
  CUdeviceptr none = one;
  GIVES(CUDA_ERROR_OUT_OF_MEMORY, cuMemAlloc(&none, 1000 * GIB));
  GIVES(0, none);
  OK(cuMemFree(one));
  GIVES(CUDA_ERROR_INVALID_VALUE, cuMemFree(one));
  OK(cuMemFree(two));
  OK(cuDevicePrimaryCtxRelease(0));
}

static void functions(void) {
  CUresult (*allocate)(CUdeviceptr *, size_t);
  CUdriverProcAddressQueryResult status;
  void *found;
  OK(cuGetProcAddress("cuMemAlloc", (void **) &allocate, 12000, 0, &status));
  HOLDS(allocate == cuMemAlloc_v2 && status == CU_GET_PROC_ADDRESS_SUCCESS);
  OK(cuGetProcAddress("cuMemCreate", &found, 9000, 0, &status));
  HOLDS(!found && status == CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT);
  cuGetProcAddress("cuNothing", &found, 12000, 0, &status);
  HOLDS(!found && status == CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
  OK(cuGetProcAddress("cuStreamQuery", &found, 12000, 2, &status));
  HOLDS(found && found != (void *) cuStreamQuery);
  const char *name;
  OK(cuGetErrorName(CUDA_ERROR_OUT_OF_MEMORY, &name));
  OK(strcmp(name, "CUDA_ERROR_OUT_OF_MEMORY"));
}

static void count_call(void *count) {
  CUdeviceptr address;
  GIVES(CUDA_ERROR_NOT_PERMITTED, cuMemAlloc(&address, 1));
  ++*(int *) count;
}

static void graphs(void) {
  start(0);
  CUstream stream;
  CUgraph graph;
  CUgraphExec executable;
  int *pinned, calls = 0;
  CUdeviceptr device;
  OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  OK(cuMemAllocHost((void **) &pinned, 4));
  OK(cuMemAlloc(&device, 4));
  OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  OK(cuMemcpyHtoDAsync(device, pinned, 4, stream));
  OK(cuLaunchHostFunc(stream, count_call, &calls));
  OK(cuStreamEndCapture(stream, &graph));
  OK(cuGraphInstantiate(&executable, graph, 0));
  OK(cuGraphDestroy(graph));
  for (int round = 1; round <= 3; round++) {
    *pinned = 10 * round;
    OK(cuGraphLaunch(executable, stream));
    OK(cuStreamSynchronize(stream));
    GIVES(10 * round, word_at(device));
    GIVES(round, calls);
  }
  OK(cuGraphExecDestroy(executable));
  OK(cuMemFree(device));
  OK(cuMemFreeHost(pinned));
  OK(cuStreamDestroy(stream));
  OK(cuDevicePrimaryCtxRelease(0));
}

/* A stream waits for a word that another process writes, with no call. */
static void pinned(void) {
  volatile long *shared = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  pid_t child = fork();
  if (!child) {
    while (!shared[1]) usleep(100);
    shared[0] = 1;
    _exit(0);
  }
  start(0);
  CUdeviceptr word;
  OK(cuMemHostRegister((void *) shared, 4096, CU_MEMHOSTREGISTER_DEVICEMAP));
  OK(cuMemHostGetDevicePointer(&word, (void *) shared, 0));
  CUstreamBatchMemOpParams wait = {.waitValue = {.operation = CU_STREAM_MEM_OP_WAIT_VALUE_64,
      .address = word, .value64 = -1, .flags = CU_STREAM_WAIT_VALUE_AND}};
  OK(cuStreamBatchMemOp(0, 1, &wait, 0));
  OK(cuMemsetD32Async(word + 16, 77, 1, 0));
  GIVES(CUDA_ERROR_NOT_READY, cuStreamQuery(0));
  shared[1] = 1;
  while (shared[2] != 77) usleep(100);
  await(child, 0);
  OK(cuMemHostUnregister((void *) shared));
  OK(cuDevicePrimaryCtxRelease(0));
}

static void *use_device(void *device) {
  CUcontext none;
  OK(cuCtxGetCurrent(&none));
  HOLDS(!none);
  start((long) device);
  CUdeviceptr address;
  CUdevice current;
  OK(cuMemAlloc(&address, 70 * GIB));
  OK(cuMemsetD32(address + 70 * GIB - 4, (long) device, 1));
  OK(cuCtxGetDevice(&current));
  GIVES((long) device, current);
  GIVES((long) device, word_at(address + 70 * GIB - 4));
  OK(cuMemFree(address));
  OK(cuDevicePrimaryCtxRelease(current));
  return NULL;
}

static void threads(void) {
  pthread_t each[8];
  OK(cuInit(0));
  for (long i = 0; i < 8; i++) pthread_create(&each[i], NULL, use_device, (void *) i);
  for (long i = 0; i < 8; i++) pthread_join(each[i], NULL);
}

static void ipc(void) {
  int pair[2];
  CUipcMemHandle handle;
  CUdeviceptr address;
  socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
  pid_t child = fork();
  start(child ? 0 : getenv("ONE_GPU") ? 0 : 1);
  if (!child) {
    GIVES(sizeof handle, read(pair[1], &handle, sizeof handle));
    OK(cuIpcOpenMemHandle(&address, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    OK(cuMemsetD32(address, word_at(address) + 1, 1));
    OK(cuCtxSynchronize());
    _exit(0);
  }
  OK(cuMemAlloc(&address, MIB));
  OK(cuMemsetD32(address, 41, 1));
  OK(cuCtxSynchronize());
  OK(cuIpcGetMemHandle(&handle, address));
  GIVES(sizeof handle, write(pair[0], &handle, sizeof handle));
  await(child, 0);
  GIVES(42, word_at(address));
  OK(cuMemFree(address));
  OK(cuDevicePrimaryCtxRelease(0));
}

static CUdeviceptr map(CUmemGenericAllocationHandle handle, CUmemLocation user) {
  CUdeviceptr address;
  CUmemAccessDesc access = {user, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  OK(cuMemAddressReserve(&address, 2 * MIB, 0, 0, 0));
  OK(cuMemMap(address, 2 * MIB, 0, handle, 0));
  OK(cuMemSetAccess(address, 2 * MIB, &access, 1));
  OK(cuMemRelease(handle));
  return address;
}

static void unmap(CUdeviceptr address) {
  OK(cuMemUnmap(address, 2 * MIB));
  OK(cuMemAddressFree(address, 2 * MIB));
}

/* Sends a descriptor, or with -1 receives one. */
static int pass(int socket, int descriptor) {
  union { struct cmsghdr header; char room[CMSG_SPACE(sizeof(int))]; } control = {
      {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
  char byte = 0;
  struct iovec data = {&byte, 1};
  struct msghdr message = {0, 0, &data, 1, &control, sizeof control, 0};
  memcpy(CMSG_DATA(&control.header), &descriptor, sizeof descriptor);
  GIVES(1, descriptor < 0 ? recvmsg(socket, &message, 0) : sendmsg(socket, &message, 0));
  memcpy(&descriptor, CMSG_DATA(&control.header), sizeof descriptor);
  return descriptor;
}

static void descriptors(void) {
  int pair[2], descriptor;
  CUmemGenericAllocationHandle handle;
  CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED,
      CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, {.type = CU_MEM_LOCATION_TYPE_HOST_NUMA}};
  socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
  pid_t child = fork();
  start(0);
  if (!child) {
    descriptor = pass(pair[1], -1);
    OK(cuMemImportFromShareableHandle(&handle, (void *) (long) descriptor, 1));
    close(descriptor);
    int *word = (int *) map(handle, properties.location);
    ++*word;
    unmap((CUdeviceptr) word);
    OK(cuDevicePrimaryCtxRelease(0));
    exit(0);
  }
  OK(cuMemCreate(&handle, 2 * MIB, &properties, 0));
  OK(cuMemExportToShareableHandle(&descriptor, handle, 1, 0));
  int *word = (int *) map(handle, properties.location);
  *word = 41;
  close(pass(pair[0], descriptor));
  await(child, 0);
  GIVES(42, *word);
  OK(cuMemRetainAllocationHandle(&handle, word + 1));
  OK(cuMemRelease(handle));
  unmap((CUdeviceptr) word);

  /* A descriptor alone keeps device memory. */
  size_t before = free_bytes();
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  OK(cuMemCreate(&handle, GIB, &properties, 0));
  OK(cuMemExportToShareableHandle(&descriptor, handle, 1, 0));
  OK(cuMemRelease(handle));
  GIVES(before - GIB, free_bytes());
  close(descriptor);
  GIVES(before, free_bytes());
  OK(cuDevicePrimaryCtxRelease(0));
}

static void killed(void) {
  int pair[2];
  char byte;
  CUdeviceptr address;
  socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
  pid_t child = fork();
  start(0);
  if (!child) {
    OK(cuMemAlloc(&address, 50 * GIB));
    GIVES(1, write(pair[1], "", 1));
    pause();
  }
  GIVES(1, read(pair[0], &byte, 1));
  GIVES(CUDA_ERROR_OUT_OF_MEMORY, cuMemAlloc(&address, 50 * GIB));
  kill(child, SIGKILL);
  await(child, SIGKILL);
  OK(cuMemAlloc(&address, 50 * GIB));
  OK(cuMemFree(address));
  OK(cuDevicePrimaryCtxRelease(0));
}

static void forked(void) {
  OK(cuInit(0));
  pid_t child = fork();
  if (!child) {
    GIVES(CUDA_ERROR_NOT_INITIALIZED, cuInit(0));
    _exit(0);
  }
  await(child, 0);
}

static void visible(void) {
  int count, version;
  char bus[16];
  OK(cuDriverGetVersion(&version));
  setenv("CUDA_VISIBLE_DEVICES", "3,1", 1);
  OK(cuInit(0));
  OK(cuDeviceGetCount(&count));
  OK(cuDeviceGetPCIBusId(bus, sizeof bus, 0));
  printf("%d %s\n", count, bus);
}

static void touch(void) {
  start(0);
  CUdeviceptr address;
  OK(cuMemAlloc(&address, 4));
  *(volatile int *) address = 1; /* the touch */
}

static void race(void) {
  start(0);
  CUdeviceptr address;
  CUstream one, two;
  OK(cuMemAlloc(&address, 400));
  OK(cuStreamCreate(&one, CU_STREAM_NON_BLOCKING));
  OK(cuStreamCreate(&two, CU_STREAM_NON_BLOCKING));
  OK(cuMemsetD32Async(address, 1, 100, one)); /* the first fill */
  OK(cuMemsetD32Async(address, 2, 100, two)); /* the second fill */
}

static void lacking(void) {
  CUarray array;
  CUDA_ARRAY_DESCRIPTOR shape = {1, 1, CU_AD_FORMAT_FLOAT, 1};
  start(0);
  GIVES(CUDA_ERROR_NOT_SUPPORTED, cuArrayCreate(&array, &shape));
}

/* Stays for ever, with a child that has left the session and uses no GPU. */
static void linger(void) {
  pid_t child = fork();
  if (!child) {
    setsid();
    pause();
  }
  start(0);
  printf("%d %d\n", getpid(), child);
  fflush(stdout);
  pause(); /* the pause */
}

int main(int count, char **words) {
  HOLDS(count == 2);
  CASE(copies); else CASE(functions); else CASE(graphs); else CASE(pinned); else CASE(threads);
  else CASE(ipc); else CASE(descriptors); else CASE(killed); else CASE(forked); else CASE(visible);
  else CASE(touch); else CASE(race); else CASE(lacking); else CASE(linger); else return 2;
}

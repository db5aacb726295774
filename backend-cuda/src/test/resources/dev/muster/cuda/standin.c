// Stands in for libcuda and libnvidia-ml. NVIDIA's headers give each function its versioned name
// and its signature; each writes down what it was passed and gives a fixed answer.
#define _GNU_SOURCE
#include <cuda.h>
#include <nvml.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>

static char journal[4096];
static size_t used;
static char failing[64];
static int failure;

__attribute__((format(printf, 1, 2))) static void write_down(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  if (used < sizeof journal) used += vsnprintf(journal + used, sizeof journal - used, format, arguments);
  va_end(arguments);
}

const char *standin_take_journal(void) {
  if (used == 0) journal[0] = 0;
  used = 0;
  return journal;
}

// From now on the functions whose names start with this return the code.
void standin_fail(const char *prefix, int code) {
  snprintf(failing, sizeof failing, "%s", prefix);
  failure = code;
}

#define SEEN(format, ...)                                    \
  write_down("%s(" format ")\n", __func__, ##__VA_ARGS__);   \
  if (failure && !strncmp(__func__, failing, strlen(failing))) return failure
#define GIVE(pointer, value) *(pointer) = (__typeof__(*(pointer)))(value); return 0
#define L(x) ((unsigned long)(x))

// Needs all 64 bits, and differs for each n.
#define HANDLE(n) (0x7f0000000000 + (n))

CUresult cuInit(unsigned flags) { SEEN("%u", flags); return 0; }
CUresult cuDriverGetVersion(int *version) { SEEN(""); GIVE(version, 13000); }
CUresult cuDeviceGetCount(int *count) { SEEN(""); GIVE(count, 8); }
CUresult cuDeviceGet(CUdevice *device, int ordinal) { SEEN("%d", ordinal); GIVE(device, ordinal); }
CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
  SEEN("%d", device);
  snprintf(name, size, "Stand-in GPU");
  return 0;
}
CUresult cuDeviceGetPCIBusId(char *id, int size, CUdevice device) {
  SEEN("%d", device);
  snprintf(id, size, "0000:3B:00.0");
  return 0;
}
CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) { SEEN("%d", device); GIVE(bytes, 80L << 30); }
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
  SEEN("%d, %d", attribute, device);
  GIVE(value, -1);
}
CUresult cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer) {
  SEEN("%d, %d", device, peer);
  GIVE(can, device != peer);
}
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) { SEEN("%d", device); GIVE(context, HANDLE(1)); }
CUresult cuDevicePrimaryCtxRelease(CUdevice device) { SEEN("%d", device); return 0; }

static __thread CUcontext current;
CUresult cuCtxGetCurrent(CUcontext *context) { SEEN(""); GIVE(context, current); }
CUresult cuCtxSetCurrent(CUcontext context) { SEEN("%lx", L(context)); GIVE(&current, context); }
CUresult cuCtxGetDevice(CUdevice *device) { SEEN(""); GIVE(device, 3); }
CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) { SEEN("%lx, %u", L(peer), flags); return 0; }
CUresult cuCtxDisablePeerAccess(CUcontext peer) { SEEN("%lx", L(peer)); return 0; }

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) { SEEN("%zx", bytes); GIVE(address, HANDLE(2)); }
CUresult cuMemFree(CUdeviceptr address) { SEEN("%llx", address); return 0; }
CUresult cuMemGetInfo(size_t *free, size_t *total) { SEEN(""); *total = 80L << 30; GIVE(free, 70L << 30); }
CUresult cuMemGetAddressRange(CUdeviceptr *base, size_t *bytes, CUdeviceptr address) {
  SEEN("%llx", address);
  *bytes = 5L << 30;
  GIVE(base, address & ~0xfffL);
}
CUresult cuMemsetD32(CUdeviceptr address, unsigned value, size_t count) {
  SEEN("%llx, %x, %zx", address, value, count);
  return 0;
}

// Host memory plays device memory.
CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t bytes) {
  SEEN("%zu", bytes);
  memcpy((void *)to, from, bytes);
  return 0;
}
CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t bytes) {
  SEEN("%zu", bytes);
  memcpy(to, (void *)from, bytes);
  return 0;
}

CUresult cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr address) {
  SEEN("%llx", address);
  for (int i = 0; i < CU_IPC_HANDLE_SIZE; i++) handle->reserved[i] = (char)(3 * i + 1);
  return 0;
}
CUresult cuIpcOpenMemHandle(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags) {
  char hex[2 * CU_IPC_HANDLE_SIZE + 1];
  for (int i = 0; i < CU_IPC_HANDLE_SIZE; i++) sprintf(hex + 2 * i, "%02hhx", handle.reserved[i]);
  SEEN("%s, %u", hex, flags);
  GIVE(address, HANDLE(3));
}
CUresult cuIpcCloseMemHandle(CUdeviceptr address) { SEEN("%llx", address); return 0; }
CUresult cuMemHostRegister(void *address, size_t bytes, unsigned flags) {
  SEEN("%lx, %zx, %u", L(address), bytes, flags);
  return 0;
}
CUresult cuMemHostGetDevicePointer(CUdeviceptr *on_device, void *address, unsigned flags) {
  SEEN("%lx, %u", L(address), flags);
  GIVE(on_device, HANDLE(4));
}
CUresult cuMemHostUnregister(void *address) { SEEN("%lx", L(address)); return 0; }

#define PROPERTIES "type %d, handles %d, at %d:%d, rest %d"
#define OF(p) \
  p->type, p->requestedHandleTypes, p->location.type, p->location.id, \
      p->win32HandleMetaData || p->allocFlags.compressionType || p->allocFlags.gpuDirectRDMACapable || p->allocFlags.usage
CUresult cuMemGetAllocationGranularity(size_t *bytes, const CUmemAllocationProp *p, CUmemAllocationGranularity_flags option) {
  SEEN(PROPERTIES ", %d", OF(p), option);
  GIVE(bytes, 2 << 20);
}
CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t bytes, const CUmemAllocationProp *p, unsigned long long flags) {
  SEEN("%zx, " PROPERTIES ", %llu", bytes, OF(p), flags);
  GIVE(handle, HANDLE(5));
}
CUresult cuMemRelease(CUmemGenericAllocationHandle handle) { SEEN("%llx", handle); return 0; }
CUresult cuMemExportToShareableHandle(void *descriptor, CUmemGenericAllocationHandle handle, CUmemAllocationHandleType type, unsigned long long flags) {
  SEEN("%llx, %d, %llu", handle, type, flags);
  GIVE((int *)descriptor, eventfd(0, 0));
}
CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *handle, void *descriptor, CUmemAllocationHandleType type) {
  SEEN("%lu, %d", L(descriptor), type);
  GIVE(handle, HANDLE(6));
}
CUresult cuMemAddressReserve(CUdeviceptr *address, size_t bytes, size_t alignment, CUdeviceptr hint, unsigned long long flags) {
  SEEN("%zx, %zu, %llu, %llu", bytes, alignment, hint, flags);
  GIVE(address, HANDLE(7));
}
CUresult cuMemAddressFree(CUdeviceptr address, size_t bytes) { SEEN("%llx, %zx", address, bytes); return 0; }
CUresult cuMemMap(CUdeviceptr address, size_t bytes, size_t offset, CUmemGenericAllocationHandle handle, unsigned long long flags) {
  SEEN("%llx, %zx, %zu, %llx, %llu", address, bytes, offset, handle, flags);
  return 0;
}
CUresult cuMemUnmap(CUdeviceptr address, size_t bytes) { SEEN("%llx, %zx", address, bytes); return 0; }
CUresult cuMemSetAccess(CUdeviceptr address, size_t bytes, const CUmemAccessDesc *access, size_t count) {
  SEEN("%llx, %zx, for %d:%d, rights %d, %zu", address, bytes, access->location.type, access->location.id, access->flags, count);
  return 0;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) { SEEN("%u", flags); GIVE(stream, HANDLE(8)); }
CUresult cuStreamDestroy(CUstream stream) { SEEN("%lx", L(stream)); return 0; }
CUresult cuStreamQuery(CUstream stream) { SEEN("%lx", L(stream)); return 0; }
CUresult cuCtxSynchronize(void) { SEEN("%s", ""); return 0; }
CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) { SEEN("%lx, %d", L(stream), mode); return 0; }
CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) { SEEN("%lx", L(stream)); GIVE(status, stream != 0); }
CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) { SEEN("%lx", L(stream)); GIVE(graph, HANDLE(20)); }
CUresult cuGraphInstantiateWithFlags(CUgraphExec *made, CUgraph graph, unsigned long long flags) { SEEN("%lx, %llu", L(graph), flags); GIVE(made, HANDLE(21)); }
CUresult cuGraphDestroy(CUgraph graph) { SEEN("%lx", L(graph)); return 0; }
CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream) { SEEN("%lx, %lx", L(graph), L(stream)); return 0; }
CUresult cuGraphExecDestroy(CUgraphExec graph) { SEEN("%lx", L(graph)); return 0; }
CUresult cuStreamSynchronize(CUstream stream) { SEEN("%lx", L(stream)); return 0; }

// A function is the number of 64-bit words in its parameters, and is negative if they are one struct.
CUresult cuModuleLoadData(CUmodule *module, const void *image) { SEEN("%zu", strlen(image)); GIVE(module, HANDLE(9)); }
CUresult cuModuleUnload(CUmodule module) { SEEN("%lx", L(module)); return 0; }
CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  SEEN("%lx, %s", L(module), name);
  GIVE(function, !strcmp(name, "muster_steps_short") ? -128L : !strcmp(name, "muster_steps_long") ? -512L : 2L);
}
CUresult cuLaunchKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                        unsigned shared, CUstream stream, void **parameters, void **extra) {
  long words = (long)function;
  SEEN("%ld, %u %u %u, %u %u %u, %u, %lx, %lx", words, gx, gy, gz, bx, by, bz, shared, L(stream), L(extra));
  for (long i = 0; i < words; i++) write_down("%lx ", *(long *)parameters[i]);
  if (words < 0) {
    long *list = parameters[0];
    for (long i = 0; i < (list[4] & 0xffff); i++) write_down("%lx ", list[i]);
  }
  return 0;
}

#ifdef OLD_DRIVER
#undef cuDeviceGetUuid
#else
CUresult cuFuncLoad(CUfunction function) { SEEN("%ld", (long)function); return 0; }
CUresult cuStreamBatchMemOp(CUstream stream, unsigned count, CUstreamBatchMemOpParams *operations, unsigned flags) {
  SEEN("%lx, %u, %u", L(stream), count, flags);
  struct CUstreamMemOpWaitValueParams_st *last = &operations[count - 1].waitValue;
  write_down("last: %d, %llx, %lx, %u", last->operation, last->address, last->value64, last->flags);
  return 0;
}
#undef cuDeviceGetUuid
CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device) {
  SEEN("%d", device);
  for (int i = 0; i < 16; i++) uuid->bytes[i] = (char)(0x11 * i);
  return 0;
}
#endif
CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) {
  SEEN("%d", device);
  memset(uuid, 0xaa, sizeof *uuid);
  return 0;
}

nvmlReturn_t nvmlInit(void) { SEEN(""); return 0; }
nvmlReturn_t nvmlShutdown(void) { SEEN(""); return 0; }
nvmlReturn_t nvmlSystemGetDriverVersion(char *version, unsigned size) {
  SEEN("");
  snprintf(version, size, "580.1.02");
  return 0;
}
nvmlReturn_t nvmlDeviceGetHandleByPciBusId(const char *id, nvmlDevice_t *device) { SEEN("%s", id); GIVE(device, HANDLE(10)); }
nvmlReturn_t nvmlDeviceGetIndex(nvmlDevice_t device, unsigned *index) { SEEN("%lx", L(device)); GIVE(index, 5); }
nvmlReturn_t nvmlDeviceGetCpuAffinity(nvmlDevice_t device, unsigned words, unsigned long *set) {
  SEEN("%lx", L(device));
  set[0] = 6;
  GIVE(set + words - 1, 1UL << 63);
}
nvmlReturn_t nvmlDeviceGetTopologyCommonAncestor(nvmlDevice_t one, nvmlDevice_t other, nvmlGpuTopologyLevel_t *level) {
  SEEN("%lx, %lx", L(one), L(other));
  GIVE(level, NVML_TOPOLOGY_HOSTBRIDGE);
}
nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t device, unsigned link, nvmlEnableState_t *state) {
  SEEN("%lx, %u", L(device), link);
  GIVE(state, link ? NVML_FEATURE_ENABLED : NVML_FEATURE_DISABLED);
}
nvmlReturn_t nvmlDeviceGetNvLinkRemotePciInfo(nvmlDevice_t device, unsigned link, nvmlPciInfo_t *info) {
  SEEN("%lx, %u", L(device), link);
  snprintf(info->busId, sizeof info->busId, NVML_DEVICE_PCI_BUS_ID_FMT, link << 16, 0xC4, 0);
  return 0;
}
nvmlReturn_t nvmlDeviceGetNvLinkRemoteDeviceType(nvmlDevice_t device, unsigned link, nvmlIntNvLinkDeviceType_t *type) {
  SEEN("%lx, %u", L(device), link);
  GIVE(type, link ? NVML_NVLINK_DEVICE_TYPE_SWITCH : NVML_NVLINK_DEVICE_TYPE_GPU);
}
nvmlReturn_t nvmlDeviceGetCount(unsigned *count) { SEEN(""); GIVE(count, 3); }
nvmlReturn_t nvmlDeviceGetHandleByIndex(unsigned index, nvmlDevice_t *device) { SEEN("%u", index); GIVE(device, HANDLE(10)); }
nvmlReturn_t nvmlDeviceGetPciInfo(nvmlDevice_t device, nvmlPciInfo_t *info) {
  SEEN("%lx", L(device));
  snprintf(info->busId, sizeof info->busId, "00000000:8a:00.0");
  return 0;
}
nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int count, nvmlFieldValue_t *values) {
  SEEN("%lx, %d, %u, %u", L(device), count, values->fieldId, values->scopeId);
  values->nvmlReturn = values->fieldId == NVML_FI_DEV_RETIRED_PENDING ? NVML_ERROR_NOT_SUPPORTED : NVML_SUCCESS;
  values->valueType = values->scopeId ? NVML_VALUE_TYPE_UNSIGNED_LONG_LONG : NVML_VALUE_TYPE_UNSIGNED_INT;
  values->value.ullVal = 0x500000007;
  return 0;
}
nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t device, unsigned long long *reasons) { SEEN("%lx", L(device)); GIVE(reasons, 0x48); }
nvmlReturn_t nvmlDeviceGetCurrPcieLinkGeneration(nvmlDevice_t device, unsigned *value) { SEEN("%lx", L(device)); GIVE(value, 3); }
nvmlReturn_t nvmlDeviceGetCurrPcieLinkWidth(nvmlDevice_t device, unsigned *value) { SEEN("%lx", L(device)); GIVE(value, 8); }
nvmlReturn_t nvmlDeviceGetMaxPcieLinkGeneration(nvmlDevice_t device, unsigned *value) { SEEN("%lx", L(device)); GIVE(value, 5); }
nvmlReturn_t nvmlDeviceGetMaxPcieLinkWidth(nvmlDevice_t device, unsigned *value) { SEEN("%lx", L(device)); GIVE(value, 16); }
nvmlReturn_t nvmlDeviceGetGpuFabricInfoV(nvmlDevice_t device, nvmlGpuFabricInfoV_t *info) {
  nvmlGpuFabricInfo_v2_t *v2 = (nvmlGpuFabricInfo_v2_t *) info;
  SEEN("%lx, %d", L(device), v2->version == nvmlGpuFabricInfo_v2);
  v2->state = NVML_GPU_FABRIC_STATE_COMPLETED;
  v2->status = NVML_ERROR_UNKNOWN;
  v2->healthMask = L(device) == 0xa00000000a ? 0xaa : 0x9a;
  return 0;
}

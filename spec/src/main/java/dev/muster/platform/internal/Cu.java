package dev.muster.platform.internal;

/**
 * The table of the driver's functions: the version suffixes, if any, and the {@link Prototype} of
 * each. None has the {@code _ptsz} suffix, so stream 0 is the legacy default stream. A test holds
 * every row to NVIDIA's header.
 */
public enum Cu implements NativeFunction {
  cuInit("unsigned flags"),
  cuDriverGetVersion("out int *version"),
  cuDeviceGetCount("out int *count"),
  cuDeviceGet("out CUdevice *device, int ordinal"),
  cuDeviceGetName("out char *name[size], int size, CUdevice device"),
  // The first version gives a MIG instance its GPU's UUID, and is all that old drivers have.
  cuDeviceGetUuid("_v2,", "out CUuuid *uuid, CUdevice device"),
  cuDeviceGetPCIBusId("out char *busId[size], int size, CUdevice device"),
  cuDeviceTotalMem("_v2", "out size_t *bytes, CUdevice device"),
  cuDeviceGetAttribute("out int *value, CUdevice_attribute attribute, CUdevice device"),
  cuDeviceCanAccessPeer("out int *can, CUdevice device, CUdevice peer"),

  cuDevicePrimaryCtxRetain("out CUcontext *context, CUdevice device"),
  cuDevicePrimaryCtxRelease("_v2", "CUdevice device"),
  cuCtxGetCurrent("out CUcontext *context"),
  cuCtxSetCurrent("CUcontext context"),
  cuCtxGetDevice("out CUdevice *device"),
  cuCtxSynchronize(""),
  cuCtxEnablePeerAccess("CUcontext peer, unsigned flags"),
  cuCtxDisablePeerAccess("CUcontext peer"),

  cuMemAlloc("_v2", "out CUdeviceptr *address, size_t bytes"),
  cuMemFree("_v2", "CUdeviceptr address"),
  cuMemGetInfo("_v2", "out size_t *free, out size_t *total"),
  cuMemGetAddressRange("_v2", "out CUdeviceptr *base, out size_t *bytes, CUdeviceptr address"),
  cuMemGetHandleForAddressRange(
      "out void *handle[?], CUdeviceptr address, size_t bytes, CUmemRangeHandleType type,"
          + " unsigned long long flags"),
  cuPointerGetAttribute("out void *value[?], CUpointer_attribute attribute, CUdeviceptr address"),
  cuPointerGetAttributes(
      "unsigned count, in CUpointer_attribute *attributes[count], out void **values[?],"
          + " CUdeviceptr address"),
  cuIpcGetMemHandle("out CUipcMemHandle *handle, CUdeviceptr address"),
  cuIpcOpenMemHandle("_v2", "out CUdeviceptr *address, CUipcMemHandle handle, unsigned flags"),
  cuIpcCloseMemHandle("CUdeviceptr address"),
  cuMemHostAlloc("out void **address, size_t bytes, unsigned flags"),
  cuMemFreeHost("void *address"),
  cuMemHostRegister("_v2", "void *address, size_t bytes, unsigned flags"),
  cuMemHostGetDevicePointer("_v2", "out CUdeviceptr *onDevice, void *address, unsigned flags"),
  cuMemHostUnregister("void *address"),

  cuMemsetD32("_v2", "CUdeviceptr address, unsigned value, size_t count"),
  cuMemsetD32Async("CUdeviceptr address, unsigned value, size_t count, CUstream stream"),
  cuMemcpy("CUdeviceptr to, CUdeviceptr from, size_t bytes"),
  cuMemcpyAsync("CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream"),
  cuMemcpyHtoD("_v2", "CUdeviceptr to, in const void *from[bytes], size_t bytes"),
  cuMemcpyHtoDAsync(
      "_v2", "CUdeviceptr to, in const void *from[bytes], size_t bytes, CUstream stream"),
  cuMemcpyDtoH("_v2", "out void *to[bytes], CUdeviceptr from, size_t bytes"),
  cuMemcpyDtoHAsync("_v2", "out void *to[bytes], CUdeviceptr from, size_t bytes, CUstream stream"),
  cuMemcpyPeerAsync(
      "CUdeviceptr to, CUcontext toContext, CUdeviceptr from, CUcontext fromContext,"
          + " size_t bytes, CUstream stream"),

  cuMemGetAllocationGranularity(
      "out size_t *bytes, in const CUmemAllocationProp *properties,"
          + " CUmemAllocationGranularity_flags option"),
  cuMemCreate(
      "out CUmemGenericAllocationHandle *handle, size_t bytes,"
          + " in const CUmemAllocationProp *properties, unsigned long long flags"),
  cuMemRelease("CUmemGenericAllocationHandle handle"),
  cuMemExportToShareableHandle(
      "out void *shareable[?], CUmemGenericAllocationHandle handle,"
          + " CUmemAllocationHandleType type, unsigned long long flags"),
  cuMemImportFromShareableHandle(
      "out CUmemGenericAllocationHandle *handle, void *shareable,"
          + " CUmemAllocationHandleType type"),
  cuMemAddressReserve(
      "out CUdeviceptr *address, size_t bytes, size_t alignment, CUdeviceptr hint,"
          + " unsigned long long flags"),
  cuMemAddressFree("CUdeviceptr address, size_t bytes"),
  cuMemMap(
      "CUdeviceptr address, size_t bytes, size_t offset, CUmemGenericAllocationHandle handle,"
          + " unsigned long long flags"),
  cuMemUnmap("CUdeviceptr address, size_t bytes"),
  cuMemSetAccess(
      "CUdeviceptr address, size_t bytes, in const CUmemAccessDesc *access[count],"
          + " size_t count"),
  cuMemGetAccess(
      "out unsigned long long *flags, in const CUmemLocation *user, CUdeviceptr address"),

  cuDeviceGetDefaultMemPool("out CUmemoryPool *pool, CUdevice device"),
  cuMemPoolCreate("out CUmemoryPool *pool, in const CUmemPoolProps *properties"),
  cuMemPoolDestroy("CUmemoryPool pool"),
  cuMemPoolSetAccess("CUmemoryPool pool, in const CUmemAccessDesc *access[count], size_t count"),
  cuMemPoolGetAccess("out CUmemAccess_flags *flags, CUmemoryPool pool, in CUmemLocation *user"),
  cuMemAllocAsync("out CUdeviceptr *address, size_t bytes, CUstream stream"),
  cuMemAllocFromPoolAsync(
      "out CUdeviceptr *address, size_t bytes, CUmemoryPool pool, CUstream stream"),
  cuMemFreeAsync("CUdeviceptr address, CUstream stream"),

  cuStreamCreate("out CUstream *stream, unsigned flags"),
  cuStreamDestroy("_v2", "CUstream stream"),
  cuStreamQuery("CUstream stream"),
  cuStreamSynchronize("CUstream stream"),
  cuStreamWaitEvent("CUstream stream, CUevent event, unsigned flags"),
  cuStreamBatchMemOp(
      "_v2",
      "CUstream stream, unsigned count, in CUstreamBatchMemOpParams *operations[count],"
          + " unsigned flags"),
  cuLaunchHostFunc("CUstream stream, CUhostFn function, void *data"),

  cuEventCreate("out CUevent *event, unsigned flags"),
  cuEventDestroy("_v2", "CUevent event"),
  cuEventRecord("CUevent event, CUstream stream"),
  cuEventRecordWithFlags("CUevent event, CUstream stream, unsigned flags"),
  cuEventQuery("CUevent event"),
  cuEventSynchronize("CUevent event"),
  cuEventElapsedTime("_v2,", "out float *millis, CUevent start, CUevent end"),

  cuStreamBeginCapture("_v2", "CUstream stream, CUstreamCaptureMode mode"),
  cuThreadExchangeStreamCaptureMode("inout CUstreamCaptureMode *mode"),
  cuStreamIsCapturing("CUstream stream, out CUstreamCaptureStatus *status"),
  // The header now names a third version, which drivers before CUDA 12.3 lack.
  cuStreamGetCaptureInfo(
      "_v2",
      "CUstream stream, out CUstreamCaptureStatus *status, out cuuint64_t *id,"
          + " out CUgraph *graph, out const CUgraphNode **nodes, out size_t *count"),
  cuStreamEndCapture("CUstream stream, out CUgraph *graph"),
  cuGraphInstantiateWithFlags(
      "out CUgraphExec *executable, CUgraph graph, unsigned long long flags"),
  cuGraphDestroy("CUgraph graph"),
  cuGraphLaunch("CUgraphExec executable, CUstream stream"),
  cuGraphExecDestroy("CUgraphExec executable"),
  cuUserObjectCreate(
      "out CUuserObject *object, void *data, CUhostFn destroy, unsigned references,"
          + " unsigned flags"),
  cuGraphRetainUserObject(
      "CUgraph graph, CUuserObject object, unsigned references, unsigned flags"),

  cuModuleLoadData("out CUmodule *module, in const void *image[?]"),
  cuModuleUnload("CUmodule module"),
  cuModuleGetFunction("out CUfunction *function, CUmodule module, in const char *name[]"),
  cuFuncLoad("CUfunction function"),
  cuFuncGetParamInfo("CUfunction function, size_t index, out size_t *offset, out size_t *bytes"),
  cuFuncSetAttribute("CUfunction function, CUfunction_attribute attribute, int value"),
  cuLaunchKernel(
      "CUfunction function, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX,"
          + " unsigned blockY, unsigned blockZ, unsigned sharedBytes, CUstream stream,"
          + " in void **arguments[?], in void **extra[?]");

  @SuppressWarnings("ImmutableEnumChecker") // It only caches what it has parsed.
  private final Prototype prototype;

  Cu(String parameters) {
    this("", parameters);
  }

  Cu(String versions, String parameters) {
    prototype = new Prototype(name(), versions, parameters);
  }

  @Override
  public Prototype prototype() {
    return prototype;
  }
}

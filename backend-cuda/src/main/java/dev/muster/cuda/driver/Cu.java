package dev.muster.cuda.driver;

import dev.muster.cuda.ffi.Symbol;
import java.util.ArrayList;
import java.util.List;

/**
 * The driver's functions. None has the {@code _ptsz} suffix, so stream 0 is the legacy default
 * stream.
 */
enum Cu implements Symbol {
  INIT("cuInit"),
  DRIVER_GET_VERSION("cuDriverGetVersion"),
  DEVICE_GET_COUNT("cuDeviceGetCount"),
  DEVICE_GET("cuDeviceGet"),
  DEVICE_GET_NAME("cuDeviceGetName"),
  // The first version gives a MIG instance its GPU's UUID, and is all that old drivers have.
  DEVICE_GET_UUID("cuDeviceGetUuid", "_v2", ""),
  DEVICE_GET_PCI_BUS_ID("cuDeviceGetPCIBusId"),
  DEVICE_TOTAL_MEM("cuDeviceTotalMem", "_v2"),
  DEVICE_GET_ATTRIBUTE("cuDeviceGetAttribute"),
  DEVICE_CAN_ACCESS_PEER("cuDeviceCanAccessPeer"),
  PRIMARY_CTX_RETAIN("cuDevicePrimaryCtxRetain"),
  PRIMARY_CTX_RELEASE("cuDevicePrimaryCtxRelease", "_v2"),
  CTX_GET_CURRENT("cuCtxGetCurrent"),
  CTX_SET_CURRENT("cuCtxSetCurrent"),
  CTX_GET_DEVICE("cuCtxGetDevice"),
  CTX_SYNCHRONIZE("cuCtxSynchronize"),
  CTX_ENABLE_PEER_ACCESS("cuCtxEnablePeerAccess"),
  CTX_DISABLE_PEER_ACCESS("cuCtxDisablePeerAccess"),
  MEM_ALLOC("cuMemAlloc", "_v2"),
  MEM_FREE("cuMemFree", "_v2"),
  MEM_GET_INFO("cuMemGetInfo", "_v2"),
  MEM_GET_ADDRESS_RANGE("cuMemGetAddressRange", "_v2"),
  MEMSET_D32("cuMemsetD32", "_v2"),
  MEMCPY_HTOD("cuMemcpyHtoD", "_v2"),
  MEMCPY_DTOH("cuMemcpyDtoH", "_v2"),
  IPC_GET_MEM_HANDLE("cuIpcGetMemHandle"),
  IPC_OPEN_MEM_HANDLE("cuIpcOpenMemHandle", "_v2"),
  IPC_CLOSE_MEM_HANDLE("cuIpcCloseMemHandle"),
  MEM_HOST_REGISTER("cuMemHostRegister", "_v2"),
  MEM_HOST_GET_DEVICE_POINTER("cuMemHostGetDevicePointer", "_v2"),
  MEM_HOST_UNREGISTER("cuMemHostUnregister"),
  MEM_GET_ALLOCATION_GRANULARITY("cuMemGetAllocationGranularity"),
  MEM_CREATE("cuMemCreate"),
  MEM_RELEASE("cuMemRelease"),
  MEM_EXPORT("cuMemExportToShareableHandle"),
  MEM_IMPORT("cuMemImportFromShareableHandle"),
  MEM_ADDRESS_RESERVE("cuMemAddressReserve"),
  MEM_ADDRESS_FREE("cuMemAddressFree"),
  MEM_MAP("cuMemMap"),
  MEM_UNMAP("cuMemUnmap"),
  MEM_SET_ACCESS("cuMemSetAccess"),
  STREAM_CREATE("cuStreamCreate"),
  STREAM_DESTROY("cuStreamDestroy", "_v2"),
  STREAM_QUERY("cuStreamQuery"),
  STREAM_SYNCHRONIZE("cuStreamSynchronize"),
  STREAM_BATCH_MEM_OP("cuStreamBatchMemOp", "_v2"),
  STREAM_BEGIN_CAPTURE("cuStreamBeginCapture", "_v2"),
  STREAM_IS_CAPTURING("cuStreamIsCapturing"),
  STREAM_END_CAPTURE("cuStreamEndCapture"),
  GRAPH_INSTANTIATE("cuGraphInstantiateWithFlags"),
  GRAPH_DESTROY("cuGraphDestroy"),
  GRAPH_LAUNCH("cuGraphLaunch"),
  GRAPH_EXEC_DESTROY("cuGraphExecDestroy"),
  MODULE_LOAD_DATA("cuModuleLoadData"),
  MODULE_UNLOAD("cuModuleUnload"),
  MODULE_GET_FUNCTION("cuModuleGetFunction"),
  FUNC_LOAD("cuFuncLoad"),
  LAUNCH_KERNEL("cuLaunchKernel");

  private final String function;

  @SuppressWarnings("ImmutableEnumChecker")
  private final String[] suffixes;

  Cu(String function, String... suffixes) {
    this.function = function;
    this.suffixes = suffixes.length == 0 ? new String[] {""} : suffixes;
  }

  @Override
  public String function() {
    return function;
  }

  @Override
  public List<String> exports() {
    List<String> exports = new ArrayList<>();
    for (String suffix : suffixes) {
      exports.add(function + suffix);
    }
    return exports;
  }
}

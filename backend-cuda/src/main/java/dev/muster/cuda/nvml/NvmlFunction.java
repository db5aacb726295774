package dev.muster.cuda.nvml;

import dev.muster.cuda.ffi.Symbol;
import java.util.List;

/** NVML's functions. */
enum NvmlFunction implements Symbol {
  INIT("nvmlInit", "_v2"),
  SHUTDOWN("nvmlShutdown", ""),
  DRIVER_VERSION("nvmlSystemGetDriverVersion", ""),
  HANDLE_BY_BUS_ID("nvmlDeviceGetHandleByPciBusId", "_v2"),
  INDEX("nvmlDeviceGetIndex", ""),
  CPU_AFFINITY("nvmlDeviceGetCpuAffinity", ""),
  COMMON_ANCESTOR("nvmlDeviceGetTopologyCommonAncestor", ""),
  NVLINK_STATE("nvmlDeviceGetNvLinkState", ""),
  NVLINK_REMOTE_PCI_INFO("nvmlDeviceGetNvLinkRemotePciInfo", "_v2"),
  NVLINK_REMOTE_DEVICE_TYPE("nvmlDeviceGetNvLinkRemoteDeviceType", "");

  private final String function;
  private final String suffix;

  NvmlFunction(String function, String suffix) {
    this.function = function;
    this.suffix = suffix;
  }

  @Override
  public String function() {
    return function;
  }

  @Override
  public List<String> exports() {
    return List.of(function + suffix);
  }
}

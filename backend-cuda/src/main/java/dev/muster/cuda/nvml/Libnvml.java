package dev.muster.cuda.nvml;

import static dev.muster.cuda.nvml.NvmlAbi.NVML_DEVICE_PCI_BUS_ID_BUFFER_SIZE;
import static dev.muster.cuda.nvml.NvmlAbi.NVML_FEATURE_ENABLED;
import static dev.muster.cuda.nvml.NvmlAbi.NVML_NVLINK_DEVICE_TYPE_SWITCH;
import static dev.muster.cuda.nvml.NvmlAbi.PCI_INFO_BUS_ID;
import static dev.muster.cuda.nvml.NvmlAbi.PCI_INFO_BYTES;

import dev.muster.cuda.ffi.Frame;
import dev.muster.cuda.ffi.Library;
import dev.muster.platform.BusIds;
import dev.muster.platform.Nvml;
import dev.muster.platform.NvmlError;
import dev.muster.platform.internal.NvmlFunction;
import java.util.BitSet;

/** NVML, through libnvidia-ml. */
public final class Libnvml implements Nvml {
  /** For 8,192 CPUs, the most that Linux can be built for. */
  private static final int CPU_SET_BYTES = 1024;

  private final Library<NvmlFunction> nvml;

  /** Binds to a library, without loading it yet. */
  public Libnvml(Library.Origin origin) {
    nvml =
        new Library<>(
            origin,
            NvmlFunction.values().length,
            NvmlError.LIBRARY_NOT_FOUND,
            NvmlError.FUNCTION_NOT_FOUND);
  }

  @Override
  public void init() {
    nvml.call(NvmlFunction.nvmlInit);
  }

  @Override
  public void shutdown() {
    nvml.call(NvmlFunction.nvmlShutdown);
  }

  @Override
  public String driverVersion() {
    return nvml.callForText(NvmlFunction.nvmlSystemGetDriverVersion);
  }

  @Override
  public long deviceAt(String busId) {
    try (Frame frame = Frame.openFor(busId)) {
      return nvml.call(NvmlFunction.nvmlDeviceGetHandleByPciBusId, frame.string(busId));
    }
  }

  @Override
  public int index(long device) {
    return (int) nvml.call(NvmlFunction.nvmlDeviceGetIndex, device);
  }

  @Override
  public BitSet nearbyCpus(long device) {
    try (Frame frame = Frame.open()) {
      long set = frame.struct(CPU_SET_BYTES);
      nvml.call(
          NvmlFunction.nvmlDeviceGetCpuAffinity,
          frame.withAll(device, CPU_SET_BYTES / Long.BYTES, set));
      return BitSet.valueOf(frame.getBytes(set, CPU_SET_BYTES));
    }
  }

  @Override
  public int commonAncestor(long device, long other) {
    return (int) nvml.call(NvmlFunction.nvmlDeviceGetTopologyCommonAncestor, device, other);
  }

  @Override
  public boolean isNvLinkUp(long device, int link) {
    return nvml.call(NvmlFunction.nvmlDeviceGetNvLinkState, device, link) == NVML_FEATURE_ENABLED;
  }

  @Override
  public String nvLinkPeer(long device, int link) {
    try (Frame frame = Frame.open()) {
      long info = frame.struct(PCI_INFO_BYTES);
      nvml.call(NvmlFunction.nvmlDeviceGetNvLinkRemotePciInfo, frame.withAll(device, link, info));
      return BusIds.canonical(
          frame.getString(info + PCI_INFO_BUS_ID, NVML_DEVICE_PCI_BUS_ID_BUFFER_SIZE));
    }
  }

  @Override
  public boolean isNvLinkToSwitch(long device, int link) {
    return nvml.call(NvmlFunction.nvmlDeviceGetNvLinkRemoteDeviceType, device, link)
        == NVML_NVLINK_DEVICE_TYPE_SWITCH;
  }
}

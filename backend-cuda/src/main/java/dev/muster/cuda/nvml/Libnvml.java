package dev.muster.cuda.nvml;

import static dev.muster.cuda.nvml.NvmlAbi.NVML_DEVICE_PCI_BUS_ID_BUFFER_SIZE;
import static dev.muster.cuda.nvml.NvmlAbi.NVML_FEATURE_ENABLED;
import static dev.muster.cuda.nvml.NvmlAbi.NVML_NVLINK_DEVICE_TYPE_SWITCH;
import static dev.muster.cuda.nvml.NvmlAbi.NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE;
import static dev.muster.cuda.nvml.NvmlAbi.PCI_INFO_BUS_ID;
import static dev.muster.cuda.nvml.NvmlAbi.PCI_INFO_BYTES;

import dev.muster.cuda.ffi.Frame;
import dev.muster.cuda.ffi.Library;
import dev.muster.platform.BusIds;
import dev.muster.platform.Nvml;
import dev.muster.platform.NvmlError;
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
    nvml.run(NvmlFunction.INIT);
  }

  @Override
  public void shutdown() {
    nvml.run(NvmlFunction.SHUTDOWN);
  }

  @Override
  public String driverVersion() {
    int size = NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE;
    try (Frame frame = Frame.open()) {
      long text = frame.struct(size);
      nvml.call(NvmlFunction.DRIVER_VERSION, frame.with(text).with(size));
      return frame.getString(text, size);
    }
  }

  @Override
  public long deviceAt(String busId) {
    try (Frame frame = Frame.openFor(busId)) {
      return ask(NvmlFunction.HANDLE_BY_BUS_ID, frame.string(busId));
    }
  }

  @Override
  public int index(long device) {
    return (int) ask(NvmlFunction.INDEX, device);
  }

  @Override
  public BitSet nearbyCpus(long device) {
    try (Frame frame = Frame.open()) {
      long set = frame.struct(CPU_SET_BYTES);
      nvml.call(NvmlFunction.CPU_AFFINITY, frame.withAll(device, CPU_SET_BYTES / Long.BYTES, set));
      return BitSet.valueOf(frame.getBytes(set, CPU_SET_BYTES));
    }
  }

  @Override
  public int commonAncestor(long device, long other) {
    return (int) ask(NvmlFunction.COMMON_ANCESTOR, device, other);
  }

  @Override
  public boolean isNvLinkUp(long device, int link) {
    return ask(NvmlFunction.NVLINK_STATE, device, link) == NVML_FEATURE_ENABLED;
  }

  @Override
  public String nvLinkPeer(long device, int link) {
    try (Frame frame = Frame.open()) {
      long info = frame.struct(PCI_INFO_BYTES);
      nvml.call(NvmlFunction.NVLINK_REMOTE_PCI_INFO, frame.withAll(device, link, info));
      return BusIds.canonical(
          frame.getString(info + PCI_INFO_BUS_ID, NVML_DEVICE_PCI_BUS_ID_BUFFER_SIZE));
    }
  }

  @Override
  public boolean isNvLinkToSwitch(long device, int link) {
    return ask(NvmlFunction.NVLINK_REMOTE_DEVICE_TYPE, device, link)
        == NVML_NVLINK_DEVICE_TYPE_SWITCH;
  }

  /** Calls a function that stores up to 64 bits through a pointer after these arguments. */
  private long ask(NvmlFunction function, long... arguments) {
    try (Frame frame = Frame.open()) {
      long result = frame.word();
      nvml.call(function, frame.withAll(arguments).with(result));
      return frame.getLong(result);
    }
  }
}

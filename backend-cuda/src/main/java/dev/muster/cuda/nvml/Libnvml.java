package dev.muster.cuda.nvml;

import static dev.muster.cuda.nvml.NvmlAbi.FABRIC_BYTES;
import static dev.muster.cuda.nvml.NvmlAbi.FABRIC_FLAG_MASK;
import static dev.muster.cuda.nvml.NvmlAbi.FABRIC_FLAG_TRUE;
import static dev.muster.cuda.nvml.NvmlAbi.FABRIC_HEALTH;
import static dev.muster.cuda.nvml.NvmlAbi.FABRIC_STATE;
import static dev.muster.cuda.nvml.NvmlAbi.FABRIC_STATUS;
import static dev.muster.cuda.nvml.NvmlAbi.FABRIC_VERSION;
import static dev.muster.cuda.nvml.NvmlAbi.FIELD_BYTES;
import static dev.muster.cuda.nvml.NvmlAbi.FIELD_ERROR;
import static dev.muster.cuda.nvml.NvmlAbi.FIELD_ID;
import static dev.muster.cuda.nvml.NvmlAbi.FIELD_SCOPE;
import static dev.muster.cuda.nvml.NvmlAbi.FIELD_TYPE;
import static dev.muster.cuda.nvml.NvmlAbi.FIELD_VALUE;
import static dev.muster.cuda.nvml.NvmlAbi.NVML_DEVICE_PCI_BUS_ID_BUFFER_SIZE;
import static dev.muster.cuda.nvml.NvmlAbi.NVML_FEATURE_ENABLED;
import static dev.muster.cuda.nvml.NvmlAbi.NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_DEGRADED_BW;
import static dev.muster.cuda.nvml.NvmlAbi.NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_ROUTE_UNHEALTHY;
import static dev.muster.cuda.nvml.NvmlAbi.NVML_GPU_FABRIC_STATE_COMPLETED;
import static dev.muster.cuda.nvml.NvmlAbi.NVML_GPU_FABRIC_STATE_IN_PROGRESS;
import static dev.muster.cuda.nvml.NvmlAbi.NVML_GPU_FABRIC_STATE_NOT_STARTED;
import static dev.muster.cuda.nvml.NvmlAbi.NVML_NVLINK_DEVICE_TYPE_SWITCH;
import static dev.muster.cuda.nvml.NvmlAbi.NVML_VALUE_TYPE_SIGNED_INT;
import static dev.muster.cuda.nvml.NvmlAbi.NVML_VALUE_TYPE_UNSIGNED_INT;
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
  public int deviceCount() {
    return (int) nvml.call(NvmlFunction.nvmlDeviceGetCount);
  }

  @Override
  public long device(int index) {
    return nvml.call(NvmlFunction.nvmlDeviceGetHandleByIndex, index);
  }

  @Override
  public String busId(long device) {
    return busId(NvmlFunction.nvmlDeviceGetPciInfo, device);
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
    return busId(NvmlFunction.nvmlDeviceGetNvLinkRemotePciInfo, device, link);
  }

  @Override
  public boolean isNvLinkToSwitch(long device, int link) {
    return nvml.call(NvmlFunction.nvmlDeviceGetNvLinkRemoteDeviceType, device, link)
        == NVML_NVLINK_DEVICE_TYPE_SWITCH;
  }

  @Override
  public long field(long device, Field field, int link) {
    try (Frame frame = Frame.open()) {
      long value = frame.struct(FIELD_BYTES);
      frame.putInt(value + FIELD_ID, field.id());
      frame.putInt(value + FIELD_SCOPE, link);
      nvml.call(NvmlFunction.nvmlDeviceGetFieldValues, frame.withAll(device, 1, value));
      int error = frame.getInt(value + FIELD_ERROR);
      if (error != 0) {
        throw nvml.failure(NvmlFunction.nvmlDeviceGetFieldValues, error);
      }
      return switch (frame.getInt(value + FIELD_TYPE)) {
        case NVML_VALUE_TYPE_UNSIGNED_INT ->
            Integer.toUnsignedLong(frame.getInt(value + FIELD_VALUE));
        case NVML_VALUE_TYPE_SIGNED_INT -> frame.getInt(value + FIELD_VALUE);
        default -> frame.getLong(value + FIELD_VALUE);
      };
    }
  }

  @Override
  public long clockEvents(long device) {
    return nvml.call(NvmlFunction.nvmlDeviceGetCurrentClocksEventReasons, device);
  }

  @Override
  public int pcieGeneration(long device) {
    return (int) nvml.call(NvmlFunction.nvmlDeviceGetCurrPcieLinkGeneration, device);
  }

  @Override
  public int pcieWidth(long device) {
    return (int) nvml.call(NvmlFunction.nvmlDeviceGetCurrPcieLinkWidth, device);
  }

  @Override
  public int maxPcieGeneration(long device) {
    return (int) nvml.call(NvmlFunction.nvmlDeviceGetMaxPcieLinkGeneration, device);
  }

  @Override
  public int maxPcieWidth(long device) {
    return (int) nvml.call(NvmlFunction.nvmlDeviceGetMaxPcieLinkWidth, device);
  }

  @Override
  public Fabric fabric(long device) {
    try (Frame frame = Frame.open()) {
      long info = frame.struct(FABRIC_BYTES);
      frame.putInt(info, FABRIC_VERSION);
      nvml.call(NvmlFunction.nvmlDeviceGetGpuFabricInfoV, frame.withAll(device, info));
      int state = frame.getBytes(info + FABRIC_STATE, 1)[0];
      int health = frame.getInt(info + FABRIC_HEALTH);
      return new Fabric(
          switch (state) {
            case NVML_GPU_FABRIC_STATE_NOT_STARTED -> FabricState.NOT_STARTED;
            case NVML_GPU_FABRIC_STATE_IN_PROGRESS -> FabricState.IN_PROGRESS;
            case NVML_GPU_FABRIC_STATE_COMPLETED -> FabricState.COMPLETED;
            default -> FabricState.NOT_SUPPORTED;
          },
          frame.getInt(info + FABRIC_STATUS),
          isTrue(health >> NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_DEGRADED_BW)
              || isTrue(health >> NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_ROUTE_UNHEALTHY));
    }
  }

  private static boolean isTrue(int flag) {
    return (flag & FABRIC_FLAG_MASK) == FABRIC_FLAG_TRUE;
  }

  private String busId(NvmlFunction function, long... inputs) {
    try (Frame frame = Frame.open()) {
      long info = frame.struct(PCI_INFO_BYTES);
      nvml.call(function, frame.withAll(inputs).with(info));
      return BusIds.canonical(
          frame.getString(info + PCI_INFO_BUS_ID, NVML_DEVICE_PCI_BUS_ID_BUFFER_SIZE));
    }
  }
}

package dev.muster.standin.calls;

import dev.muster.platform.Nvml;
import dev.muster.platform.NvmlError;
import dev.muster.platform.PlatformException;
import dev.muster.sim.machine.Gpu;
import dev.muster.sim.machine.Wiring;
import dev.muster.standin.client.Pointer;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** NVML. What the simulator's NVML does not answer comes from the machine's description. */
final class NvmlCalls extends Calls {
  static final int PCI_DOMAIN = 16;
  static final int PCI_BUS_ID = 36;
  static final int FIELD_BYTES = 40;
  static final int FIELD_TYPE = 24;
  static final int FABRIC_STATUS = 20;
  static final int FABRIC_STATE = 28;
  static final int FABRIC_HEALTH = 32;

  private static final int UNSIGNED_LONG_LONG = 3;
  private static final int REMOTE_IS_SWITCH = 2;
  private static final int P2P_OVER_NVLINK = 2;
  private static final int P2P_NOT_SUPPORTED = 5;
  private static final int LINK_CAPABILITIES = 6;
  private static final int FIELD_NVLINK_LINK_COUNT = 91;
  private static final int FLAG_TRUE = 1;
  private static final int FLAG_FALSE = 2;

  NvmlCalls(Caller caller) {
    super(caller);
  }

  @Also("nvmlInit")
  public void nvmlInit_v2() {
    nvml().init();
  }

  public void nvmlInitWithFlags(int flags) {
    nvml().init();
  }

  public void nvmlShutdown() {
    nvml().shutdown();
  }

  public void nvmlSystemGetDriverVersion(Pointer version, int room) {
    setText(version, nvml().driverVersion(), room);
  }

  public void nvmlSystemGetNVMLVersion(Pointer version, int room) {
    setText(
        version, machine().driver().version() / 1000 + "." + machine().driver().release(), room);
  }

  @Also("nvmlSystemGetCudaDriverVersion_v2")
  public void nvmlSystemGetCudaDriverVersion(IntOut version) {
    version.set(machine().driver().version());
  }

  @Also("nvmlDeviceGetCount")
  public void nvmlDeviceGetCount_v2(IntOut count) {
    count.set(nvml().deviceCount());
  }

  @Also("nvmlDeviceGetHandleByIndex")
  public void nvmlDeviceGetHandleByIndex_v2(int index, LongOut device) {
    device.set(nvml().device(index));
  }

  @Also("nvmlDeviceGetHandleByPciBusId")
  public void nvmlDeviceGetHandleByPciBusId_v2(String busId, LongOut device) {
    device.set(nvml().deviceAt(busId));
  }

  public void nvmlDeviceGetHandleByUUID(String uuid, LongOut device) {
    Gpu gpu =
        machine().gpus().stream()
            .filter(each -> uuid.equalsIgnoreCase("GPU-" + each.uuid()))
            .findFirst()
            .orElseThrow(() -> new Refused(NvmlError.NOT_FOUND));
    device.set(nvml().deviceAt(gpu.busId()));
  }

  public void nvmlDeviceGetIndex(long device, IntOut index) {
    index.set(nvml().index(device));
  }

  public void nvmlDeviceGetMinorNumber(long device, IntOut minor) {
    minor.set(gpu(device).nvmlIndex());
  }

  public void nvmlDeviceGetName(long device, Pointer name, int room) {
    setText(name, gpu(device).name(), room);
  }

  public void nvmlDeviceGetUUID(long device, Pointer uuid, int room) {
    setText(uuid, "GPU-" + gpu(device).uuid(), room);
  }

  public void nvmlDeviceGetCudaComputeCapability(long device, IntOut major, IntOut minor) {
    major.set(gpu(device).computeMajor());
    minor.set(gpu(device).computeMinor());
  }

  public void nvmlDeviceGetComputeMode(long device, IntOut mode) {
    mode.set(gpu(device).computeMode().code());
  }

  public void nvmlDeviceGetMigMode(long device, IntOut current, IntOut pending) {
    require(gpu(device).computeMajor() >= 8, NvmlError.NOT_SUPPORTED);
    current.set(gpu(device).mig());
    pending.set(gpu(device).mig());
  }

  public void nvmlDeviceGetMemoryInfo(long device, Pointer info) {
    info.write(
        withMemory(Pointer.newStruct(3 * Long.BYTES).putLong(gpu(device).memoryBytes()), device));
  }

  /** The version comes first, and what the driver reserves after the total. */
  public void nvmlDeviceGetMemoryInfo_v2(long device, Pointer info) {
    info.plus(Long.BYTES)
        .write(
            withMemory(
                Pointer.newStruct(4 * Long.BYTES).putLong(gpu(device).memoryBytes()).putLong(0),
                device));
  }

  public void nvmlDeviceGetPciInfo_v3(long device, Pointer info) {
    setPciInfo(info, nvml().busId(device), true);
  }

  @Also("nvmlDeviceGetPciInfo")
  public void nvmlDeviceGetPciInfo_v2(long device, Pointer info) {
    setPciInfo(info, nvml().busId(device), false);
  }

  public void nvmlDeviceGetCpuAffinity(long device, int words, Pointer cpus) {
    require(words > 0 && words <= 1 << 16, NvmlError.INVALID_ARGUMENT);
    cpus.write(Arrays.copyOf(nvml().nearbyCpus(device).toByteArray(), words * Long.BYTES));
  }

  public void nvmlDeviceGetTopologyCommonAncestor(long device, long other, IntOut level) {
    level.set(nvml().commonAncestor(device, other));
  }

  public void nvmlDeviceGetP2PStatus(long device, long other, int capability, IntOut status) {
    Wiring wiring = machine().wiring();
    boolean works =
        wiring.peerAccess().at(place(device), place(other)).claimed()
            && (capability != P2P_OVER_NVLINK
                || wiring.connections().at(place(device), place(other)).nvLinks() > 0);
    status.set(works ? 0 : P2P_NOT_SUPPORTED);
  }

  public void nvmlDeviceGetNvLinkState(long device, int link, IntOut up) {
    up.set(nvml().isNvLinkUp(device, link));
  }

  public void nvmlDeviceGetNvLinkCapability(long device, int link, int capability, IntOut has) {
    require(capability >= 0 && capability < LINK_CAPABILITIES, NvmlError.INVALID_ARGUMENT);
    has.set(nvml().isNvLinkUp(device, link));
  }

  public void nvmlDeviceGetNvLinkRemotePciInfo_v2(long device, int link, Pointer info) {
    setPciInfo(info, nvml().nvLinkPeer(device, link), true);
  }

  public void nvmlDeviceGetNvLinkRemotePciInfo(long device, int link, Pointer info) {
    setPciInfo(info, nvml().nvLinkPeer(device, link), false);
  }

  public void nvmlDeviceGetNvLinkRemoteDeviceType(long device, int link, IntOut type) {
    type.set(nvml().isNvLinkToSwitch(device, link) ? REMOTE_IS_SWITCH : 0);
  }

  public void nvmlDeviceGetFieldValues(long device, int count, Pointer values) {
    int place = place(device);
    for (long i = 0; i < count; i++) {
      Pointer field = values.plus(i * FIELD_BYTES);
      ByteBuffer answer = Pointer.newStruct(FIELD_BYTES - FIELD_TYPE).putInt(UNSIGNED_LONG_LONG);
      int id = field.getInt();
      Optional<Nvml.Field> known =
          Stream.of(Nvml.Field.values()).filter(each -> each.id() == id).findAny();
      try {
        if (known.isPresent()) {
          long value = nvml().field(device, known.get(), field.plus(Integer.BYTES).getInt());
          answer.putInt(0).putLong(value);
        } else if (id == FIELD_NVLINK_LINK_COUNT) {
          answer.putInt(0).putLong(machine().nvLinks(place).size());
        } else {
          answer.putInt(NvmlError.NOT_SUPPORTED.code());
        }
      } catch (PlatformException e) {
        answer.putInt(e.code());
      }
      field.plus(FIELD_TYPE).write(answer);
    }
  }

  @Also("nvmlDeviceGetCurrentClocksThrottleReasons")
  public void nvmlDeviceGetCurrentClocksEventReasons(long device, LongOut reasons) {
    reasons.set(nvml().clockEvents(device));
  }

  public void nvmlDeviceGetCurrPcieLinkGeneration(long device, IntOut generation) {
    generation.set(nvml().pcieGeneration(device));
  }

  public void nvmlDeviceGetCurrPcieLinkWidth(long device, IntOut width) {
    width.set(nvml().pcieWidth(device));
  }

  public void nvmlDeviceGetMaxPcieLinkGeneration(long device, IntOut generation) {
    generation.set(nvml().maxPcieGeneration(device));
  }

  public void nvmlDeviceGetMaxPcieLinkWidth(long device, IntOut width) {
    width.set(nvml().maxPcieWidth(device));
  }

  /** The caller's version stays. */
  public void nvmlDeviceGetGpuFabricInfoV(long device, Pointer info) {
    Nvml.Fabric fabric = nvml().fabric(device);
    ByteBuffer struct = Pointer.newStruct(FABRIC_HEALTH + Integer.BYTES).putInt(info.getInt());
    struct.putInt(FABRIC_STATUS, fabric.status()).put(FABRIC_STATE, (byte) number(fabric.state()));
    info.write(struct.putInt(FABRIC_HEALTH, fabric.degraded() ? FLAG_TRUE : FLAG_FALSE));
  }

  /** Adds the free and the used bytes to a struct. */
  private ByteBuffer withMemory(ByteBuffer struct, long device) {
    process.machine.catchUp(process);
    long free = process.machine.simulation.freeDeviceMemory().get(place(device));
    return struct.putLong(free).putLong(gpu(device).memoryBytes() - free);
  }

  /** It writes no more than it must, since NCCL passes a struct that is too short. */
  private static void setPciInfo(Pointer info, String busId, boolean withLongForm) {
    List<Long> numbers = DeviceCalls.numbers(busId);
    String rest = busId.substring(busId.indexOf(':'));
    ByteBuffer struct = Pointer.newStruct(PCI_BUS_ID);
    struct
        .put(
            ("%04X".formatted(numbers.getFirst() & 0xffff) + rest).getBytes(StandardCharsets.UTF_8))
        .position(PCI_DOMAIN);
    numbers.forEach(number -> struct.putInt(number.intValue()));
    info.write(struct);
    if (withLongForm) {
      info.plus(PCI_BUS_ID).setText("%08X".formatted(numbers.getFirst()) + rest, Integer.MAX_VALUE);
    }
  }

  private static void setText(Pointer target, String text, int room) {
    require(
        text.getBytes(StandardCharsets.UTF_8).length < Integer.toUnsignedLong(room),
        NvmlError.INSUFFICIENT_SIZE);
    target.setText(text, Integer.MAX_VALUE);
  }

  /** A device's place in the machine's list of GPUs. */
  private int place(long device) {
    return machine().gpus().stream().map(Gpu::busId).toList().indexOf(nvml().busId(device));
  }

  private Gpu gpu(long device) {
    return machine().gpus().get(place(device));
  }

  private Nvml nvml() {
    return process.nvml().process().platform().nvml();
  }
}

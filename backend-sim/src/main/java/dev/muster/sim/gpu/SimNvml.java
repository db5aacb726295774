package dev.muster.sim.gpu;

import dev.muster.platform.Nvml;
import dev.muster.platform.NvmlError;
import dev.muster.platform.Resource;
import dev.muster.sim.machine.CudaDriver;
import dev.muster.sim.machine.Gpu;
import dev.muster.sim.machine.GpuFault;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.NvLink;
import dev.muster.sim.machine.NvmlState;
import dev.muster.sim.machine.PcieLink;
import dev.muster.sim.machine.ProcessView;
import dev.muster.sim.process.Account;
import dev.muster.sim.process.Client;
import dev.muster.sim.verbs.Fabric;
import java.lang.reflect.Field;
import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** NVML. A device's handle follows from its index, which a cgroup can change. */
final class SimNvml implements Nvml {
  private static final long FIRST_HANDLE = 0x4e56_0000;
  private static final int AMPERE = 8;
  private static final int HOPPER = 9;
  private static final int BLACKWELL = 10;
  private static final Pattern BUS_ID =
      Pattern.compile("(?:(\\p{XDigit}{1,8}):)?(\\p{XDigit}{1,2}):(\\p{XDigit}{1,2})\\.[0-7]");

  private final Client client;
  private final SimDevices devices;
  private final Machine machine;
  private final List<Integer> visible;
  private final Deque<Account.Entry> starts = new ArrayDeque<>(1);
  private final Map<Integer, List<NvLink>> links = new HashMap<>();

  SimNvml(Client client, SimDevices devices, ProcessView view) {
    this.client = client;
    this.devices = devices;
    this.machine = devices.machine;
    this.visible = view.nvmlDevices();
  }

  @Override
  public void init() {
    load("nvmlInit");
    client.require(machine.nvml() == NvmlState.WORKING, NvmlError.LIB_RM_VERSION_MISMATCH);
    starts.add(client.acquire(Resource.NVML_SESSION, 0, 0, ""));
  }

  @Override
  public void shutdown() {
    begin("nvmlShutdown");
    starts.removeLast().release();
  }

  @Override
  public String driverVersion() {
    begin("nvmlSystemGetDriverVersion");
    return machine.driver().release();
  }

  @Override
  public int deviceCount() {
    begin("nvmlDeviceGetCount");
    return visible.size();
  }

  @Override
  public long device(int index) {
    begin("nvmlDeviceGetHandleByIndex");
    gpu(FIRST_HANDLE + index);
    return FIRST_HANDLE + index;
  }

  @Override
  public String busId(long device) {
    return spec("nvmlDeviceGetPciInfo", device).busId();
  }

  @Override
  public long deviceAt(String busId) {
    begin("nvmlDeviceGetHandleByPciBusId");
    long wanted = address(busId);
    for (int index = 0; index < visible.size(); index++) {
      if (address(machine.gpus().get(visible.get(index)).busId()) == wanted) {
        gpu(FIRST_HANDLE + index);
        return FIRST_HANDLE + index;
      }
    }
    throw client.fail(NvmlError.NOT_FOUND);
  }

  @Override
  public int index(long device) {
    begin("nvmlDeviceGetIndex");
    gpu(device);
    return (int) (device - FIRST_HANDLE);
  }

  @Override
  public BitSet nearbyCpus(long device) {
    begin("nvmlDeviceGetCpuAffinity");
    var cpus = new BitSet();
    machine.nearbyCpus(gpu(device)).forEach(cpus::set);
    return cpus;
  }

  @Override
  public int commonAncestor(long device, long other) {
    begin("nvmlDeviceGetTopologyCommonAncestor");
    client.require(gpu(device) != gpu(other), NvmlError.NOT_SUPPORTED);
    return machine.wiring().connections().at(gpu(device), gpu(other)).pcie().nvmlLevel();
  }

  @Override
  public boolean isNvLinkUp(long device, int link) {
    begin("nvmlDeviceGetNvLinkState");
    return link(device, link).isPresent();
  }

  @Override
  public String nvLinkPeer(long device, int link) {
    return linkThatIsUp("nvmlDeviceGetNvLinkRemotePciInfo", device, link).busId();
  }

  @Override
  public boolean isNvLinkToSwitch(long device, int link) {
    return linkThatIsUp("nvmlDeviceGetNvLinkRemoteDeviceType", device, link).toSwitch();
  }

  @Override
  public long field(long device, Field field, int link) {
    Gpu gpu = spec("nvmlDeviceGetFieldValues", device);
    client.require(has(gpu, field), NvmlError.NOT_SUPPORTED);
    if (field.isOfALink() && (link(device, link).isEmpty() || link > 0)) {
      return 0;
    }
    return switch (field) {
      case ECC_SBE_VOL_TOTAL -> count(gpu, GpuFault.CORRECTED_ECC_ERRORS, 37);
      case ECC_DBE_VOL_TOTAL -> count(gpu, GpuFault.UNCORRECTED_ECC_ERRORS, 2);
      case RETIRED_PENDING, REMAPPED_PENDING, REMAPPED_UNC -> count(gpu, GpuFault.REMAP_PENDING, 1);
      case REMAPPED_COR -> 0;
      case REMAPPED_FAILURE -> count(gpu, GpuFault.REMAP_FAILED, 1);
      case NVLINK_ERROR_DL_RECOVERY, NVLINK_COUNT_LINK_RECOVERY_EVENTS ->
          count(gpu, GpuFault.FLAPPING_NVLINK, 14);
      case NVLINK_ERROR_DL_CRC, NVLINK_COUNT_RCV_ERRORS ->
          count(gpu, GpuFault.NVLINK_CRC_ERRORS, 210);
      case GET_GPU_RECOVERY_ACTION -> count(gpu, GpuFault.NEEDS_RESET, 1);
    };
  }

  private static boolean has(Gpu gpu, Field field) {
    return switch (field) {
      case ECC_SBE_VOL_TOTAL, ECC_DBE_VOL_TOTAL -> gpu.ecc();
      case RETIRED_PENDING -> gpu.ecc() && gpu.computeMajor() < AMPERE;
      case REMAPPED_COR, REMAPPED_UNC, REMAPPED_PENDING, REMAPPED_FAILURE ->
          gpu.ecc() && gpu.computeMajor() >= AMPERE;
      case NVLINK_ERROR_DL_RECOVERY, NVLINK_ERROR_DL_CRC -> gpu.computeMajor() < BLACKWELL;
      case NVLINK_COUNT_LINK_RECOVERY_EVENTS, NVLINK_COUNT_RCV_ERRORS ->
          gpu.computeMajor() >= BLACKWELL;
      case GET_GPU_RECOVERY_ACTION -> true;
    };
  }

  private static long count(Gpu gpu, GpuFault fault, long ifPresent) {
    return gpu.faults().contains(fault) ? ifPresent : 0;
  }

  @Override
  public long clockEvents(long device) {
    Gpu gpu = specUnchecked("nvmlDeviceGetCurrentClocksEventReasons", device);
    boolean hot = devices.get(gpu(device)).isTooHot(client.scheduler().now());
    return (hot ? HW_SLOWDOWN | HW_THERMAL_SLOWDOWN : 0)
        | count(gpu, GpuFault.POWER_BRAKE, HW_SLOWDOWN | HW_POWER_BRAKE_SLOWDOWN);
  }

  @Override
  public int pcieGeneration(long device) {
    return pcie("nvmlDeviceGetCurrPcieLinkGeneration", device).generation();
  }

  @Override
  public int pcieWidth(long device) {
    return pcie("nvmlDeviceGetCurrPcieLinkWidth", device).width();
  }

  @Override
  public int maxPcieGeneration(long device) {
    return pcie("nvmlDeviceGetMaxPcieLinkGeneration", device).maxGeneration();
  }

  @Override
  public int maxPcieWidth(long device) {
    return pcie("nvmlDeviceGetMaxPcieLinkWidth", device).maxWidth();
  }

  @Override
  public Fabric fabric(long device) {
    Gpu gpu = spec("nvmlDeviceGetGpuFabricInfoV", device);
    boolean degraded = gpu.faults().contains(GpuFault.DEGRADED_FABRIC);
    if (!degraded && (!machine.wiring().nvSwitch() || gpu.computeMajor() < HOPPER)) {
      return new Fabric(FabricState.NOT_SUPPORTED, 0, false);
    }
    boolean stopped = machine.driver().state() == CudaDriver.State.FABRIC_MANAGER_STOPPED;
    return new Fabric(stopped ? FabricState.IN_PROGRESS : FabricState.COMPLETED, 0, degraded);
  }

  private PcieLink pcie(String call, long device) {
    return specUnchecked(call, device)
        .pcie()
        .orElseThrow(() -> client.fail(NvmlError.NOT_SUPPORTED));
  }

  private Gpu spec(String call, long device) {
    begin(call);
    return machine.gpus().get(gpu(device));
  }

  /** As {@link #spec}, for a call in which NVML 580 crashes on a null device. */
  private Gpu specUnchecked(String call, long device) {
    begin(call);
    if (device == 0) {
      client.undefined("was given a null device");
    }
    return machine.gpus().get(gpu(device));
  }

  private NvLink linkThatIsUp(String call, long device, int link) {
    begin(call);
    return link(device, link).orElseThrow(() -> client.fail(NvmlError.NOT_SUPPORTED));
  }

  /** Nothing, if the link is down. Those have the highest numbers. */
  private Optional<NvLink> link(long device, int link) {
    List<NvLink> up = links.computeIfAbsent(gpu(device), machine::nvLinks);
    int all = up.size() + machine.gpus().get(gpu(device)).nvLinksDown();
    client.require(all > 0, NvmlError.NOT_SUPPORTED);
    client.require(link >= 0 && link < all, NvmlError.INVALID_ARGUMENT);
    return link < up.size() ? Optional.of(up.get(link)) : Optional.empty();
  }

  private void load(String call) {
    client.act(call);
    client.require(machine.nvml() != NvmlState.ABSENT, NvmlError.LIBRARY_NOT_FOUND);
  }

  private void begin(String call) {
    load(call);
    client.require(!starts.isEmpty(), NvmlError.UNINITIALIZED);
  }

  private int gpu(long handle) {
    long index = handle - FIRST_HANDLE;
    client.require(index >= 0 && index < visible.size(), NvmlError.INVALID_ARGUMENT);
    int gpu = visible.get((int) index);
    client.require(!devices.get(gpu).isLost(), NvmlError.GPU_IS_LOST);
    return gpu;
  }

  /** Domain, bus and slot as one number, however many digits each was written with. */
  private long address(String busId) {
    Matcher parts = BUS_ID.matcher(busId);
    client.require(parts.matches(), NvmlError.INVALID_ARGUMENT);
    long domain = parts.group(1) == null ? 0 : Long.parseLong(parts.group(1), 16);
    return (domain << 16)
        | (Long.parseLong(parts.group(2), 16) << 8)
        | Long.parseLong(parts.group(3), 16);
  }
}

package dev.muster.sim.gpu;

import dev.muster.platform.Nvml;
import dev.muster.platform.NvmlError;
import dev.muster.platform.Resource;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.NvLink;
import dev.muster.sim.machine.NvmlState;
import dev.muster.sim.machine.ProcessView;
import dev.muster.sim.process.Account;
import dev.muster.sim.process.Client;
import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** NVML. A device's handle follows from its index, which a cgroup can change. */
final class SimNvml implements Nvml {
  private static final long FIRST_HANDLE = 0x4e56_0000;
  private static final Pattern BUS_ID =
      Pattern.compile("(?:(\\p{XDigit}{1,8}):)?(\\p{XDigit}{1,2}):(\\p{XDigit}{1,2})\\.[0-7]");

  private final Client client;
  private final Devices devices;
  private final Machine machine;
  private final List<Integer> visible;
  private final Deque<Account.Entry> starts = new ArrayDeque<>(1);
  private final Map<Integer, List<NvLink>> links = new HashMap<>();

  SimNvml(Client client, Devices devices, ProcessView view) {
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
    link("nvmlDeviceGetNvLinkState", device, link);
    return true;
  }

  @Override
  public String nvLinkPeer(long device, int link) {
    return link("nvmlDeviceGetNvLinkRemotePciInfo", device, link).busId();
  }

  @Override
  public boolean isNvLinkToSwitch(long device, int link) {
    return link("nvmlDeviceGetNvLinkRemoteDeviceType", device, link).toSwitch();
  }

  private NvLink link(String call, long device, int link) {
    begin(call);
    List<NvLink> all = links.computeIfAbsent(gpu(device), machine::nvLinks);
    client.require(!all.isEmpty(), NvmlError.NOT_SUPPORTED);
    client.require(link >= 0 && link < all.size(), NvmlError.INVALID_ARGUMENT);
    return all.get(link);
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

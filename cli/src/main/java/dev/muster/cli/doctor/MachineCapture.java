package dev.muster.cli.doctor;

import dev.muster.cli.doctor.survey.DriverSurvey;
import dev.muster.cli.doctor.survey.HealthSurvey;
import dev.muster.cli.doctor.survey.Measurement;
import dev.muster.cli.doctor.survey.Measurements;
import dev.muster.cli.doctor.survey.PeerSurvey;
import dev.muster.cli.doctor.survey.Survey;
import dev.muster.cli.doctor.survey.SystemSurvey;
import dev.muster.platform.CudaError;
import dev.muster.platform.DeviceAttribute;
import dev.muster.platform.Nvml;
import dev.muster.platform.NvmlError;
import dev.muster.platform.Storage;
import dev.muster.sim.machine.Connection;
import dev.muster.sim.machine.Container;
import dev.muster.sim.machine.CudaDriver;
import dev.muster.sim.machine.Gpu;
import dev.muster.sim.machine.GpuFault;
import dev.muster.sim.machine.Limits;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.Matrix;
import dev.muster.sim.machine.Nic;
import dev.muster.sim.machine.NumaNode;
import dev.muster.sim.machine.NvmlState;
import dev.muster.sim.machine.PciePath;
import dev.muster.sim.machine.PeerAccess;
import dev.muster.sim.machine.ProcessSetup;
import dev.muster.sim.machine.Speeds;
import dev.muster.sim.machine.Wiring;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** Turns a survey into the machine on which the simulator behaves as the surveyed one did. */
final class MachineCapture {
  private static final String USER_CONFIGURATION = "/home/user/.nccl.conf";
  private static final String SYSTEM_CONFIGURATION = "/etc/nccl.conf";

  private MachineCapture() {}

  static Machine of(Survey survey) {
    SystemSurvey system = survey.system();
    List<Gpu> gpus =
        IntStream.range(0, survey.gpus().size()).mapToObj(n -> gpu(survey, n)).toList();
    Machine machine =
        Machine.of(system.hostname().isEmpty() ? "capture" : system.hostname(), 0)
            .withNumaNodes(system.numaNodes())
            .withGpus(gpus, wiring(survey, gpus))
            .withDriver(driver(survey))
            .withNvml(
                survey
                    .nvml()
                    .error()
                    .map(
                        e ->
                            e.is(NvmlError.LIB_RM_VERSION_MISMATCH)
                                ? NvmlState.MISMATCHED
                                : NvmlState.ABSENT)
                    .orElse(NvmlState.WORKING))
            .withLimits(limits(system));
    return withSettings(withContainer(withOddAttributes(machine, survey), system), system);
  }

  private static Gpu gpu(Survey survey, int ordinal) {
    Gpu seen = survey.gpus().get(ordinal).gpu();
    List<String> addresses =
        survey.gpus().stream().map(each -> each.gpu().busId()).sorted().toList();
    Map<Integer, Integer> indices = survey.nvml().indices();
    boolean starved =
        survey.peers().pairs().stream()
            .filter(pair -> pair.a() == ordinal || pair.b() == ordinal)
            .map(PeerSurvey.Pair::finding)
            .filter(
                finding ->
                    finding == PeerSurvey.Finding.NO_SLOT || finding == PeerSurvey.Finding.PROVED)
            .distinct()
            .toList()
            .equals(List.of(PeerSurvey.Finding.NO_SLOT));
    int budget = survey.nvml().nvSwitch() ? Machine.MAX_GPUS : Gpu.USUAL_PEER_BUDGET;
    return withHealth(withSpeeds(seen, survey, ordinal), survey)
        .withoutAttributes()
        .withNvmlIndex(
            indices.size() == addresses.size()
                ? indices.getOrDefault(ordinal, 0)
                : addresses.indexOf(seen.busId()))
        .withNumaNode(
            seen.attributes().getOrDefault(DeviceAttribute.HOST_NUMA_ID, nodeNear(survey, ordinal)))
        .withPeerBudget(budget)
        .withPeersInUse(starved ? budget : 0);
  }

  private static Gpu withSpeeds(Gpu gpu, Survey survey, int ordinal) {
    Measurements measured = survey.measurements();
    return gpu.withSpeeds(
        Speeds.UNSTATED
            .withMemory(
                rounded(measured.value(Measurement.Kind.MEMORY, ordinal, ordinal).orElse(0)))
            .withHostLink(rounded(measured.hostLink(ordinal).min().orElse(0))));
  }

  private static Gpu withHealth(Gpu gpu, Survey survey) {
    for (HealthSurvey health : survey.health()) {
      if (health.busId().equals(gpu.busId())) {
        return survey
            .pcieUnderLoad(health)
            .map(gpu::withPcie)
            .orElse(gpu)
            .withEcc(health.fields().containsKey(Nvml.Field.ECC_DBE_VOL_TOTAL))
            .withNvLinksDown(health.nvLinks().size() - health.nvLinksUp())
            .withFaults(health.faults().toArray(GpuFault[]::new));
      }
    }
    return gpu;
  }

  /** A pair keeps the worse of its two directions. */
  private static Connection connection(Survey survey, int a, int b) {
    Measurements measured = survey.measurements();
    return survey
        .nvml()
        .connections()
        .at(a, b)
        .withSpeed(rounded(measured.bothWays(Measurement.Kind.BANDWIDTH, a, b).min().orElse(0)))
        .withLatency(rounded(measured.bothWays(Measurement.Kind.LATENCY, a, b).max().orElse(0)));
  }

  /** Further digits are noise. */
  static double rounded(double figure) {
    return figure == 0
        ? 0
        : BigDecimal.valueOf(Math.max(0.001, figure)).round(new MathContext(4)).doubleValue();
  }

  private static int nodeNear(Survey survey, int ordinal) {
    List<Integer> cpus = survey.nvml().nearbyCpus().getOrDefault(ordinal, List.of());
    return survey.system().numaNodes().stream()
        .filter(node -> !Collections.disjoint(node.cpus(), cpus))
        .findFirst()
        .map(NumaNode::id)
        .orElse(-1);
  }

  private static Wiring wiring(Survey survey, List<Gpu> gpus) {
    Map<List<Integer>, PeerAccess> found = new HashMap<>();
    for (PeerSurvey.Pair pair : survey.peers().pairs()) {
      found.put(
          List.of(pair.a(), pair.b()),
          switch (pair.finding()) {
            case PROVED, UNTRIED, NO_SLOT -> PeerAccess.WORKS;
            case NOT_CLAIMED -> PeerAccess.NONE;
            case ENABLE_FAILS -> PeerAccess.ENABLE_FAILS;
            case WRITES_DROPPED -> PeerAccess.WRITES_DROPPED;
          });
    }
    Matrix<PeerAccess> access =
        Matrix.of(
            gpus.size(),
            (a, b) ->
                found.getOrDefault(List.of(Math.min(a, b), Math.max(a, b)), PeerAccess.WORKS));
    List<Nic> nics =
        survey.system().networks().stream()
            .filter(card -> card.rdma() && card.up())
            .map(
                card ->
                    new Nic(
                        card.name(),
                        gpus.stream()
                            .map(
                                gpu ->
                                    gpu.numaNode() == card.numaNode()
                                        ? PciePath.NODE
                                        : PciePath.SYS)
                            .toList()))
            .toList();
    return new Wiring(
        Matrix.of(gpus.size(), (a, b) -> connection(survey, a, b)),
        survey.nvml().nvSwitch(),
        access,
        nics);
  }

  private static CudaDriver driver(Survey survey) {
    DriverSurvey seen = survey.driver();
    CudaDriver driver =
        seen.version() >= 1000 ? CudaDriver.of(seen.version()) : Machine.of("", 0).driver();
    if (seen.error().isPresent() && !seen.failedWith(CudaError.NO_DEVICE)) {
      driver =
          driver.withState(
              seen.path().isEmpty()
                  ? CudaDriver.State.ABSENT
                  : seen.failedWith(CudaError.SYSTEM_NOT_READY)
                      ? CudaDriver.State.FABRIC_MANAGER_STOPPED
                      : CudaDriver.State.MISMATCHED);
    }
    driver =
        driver.without(seen.missingSymbols().stream().filter(driver::has).toArray(String[]::new));
    return survey.nvml().release().isEmpty() ? driver : driver.withRelease(survey.nvml().release());
  }

  /** States only those attributes that the simulator would otherwise answer differently. */
  private static Machine withOddAttributes(Machine plain, Survey survey) {
    Machine machine = plain;
    for (int n = 0; n < plain.gpus().size(); n++) {
      for (Map.Entry<Integer, Integer> seen : survey.gpus().get(n).gpu().attributes().entrySet()) {
        if (!plain.attribute(n, seen.getKey()).equals(OptionalInt.of(seen.getValue()))) {
          machine = machine.withGpu(n, gpu -> gpu.withAttribute(seen.getKey(), seen.getValue()));
        }
      }
    }
    return machine;
  }

  private static Limits limits(SystemSurvey system) {
    Limits usual = Limits.DEFAULTS;
    return new Limits(
        Math.clamp(system.descriptors().orElse((long) usual.descriptors()), 3, Integer.MAX_VALUE),
        system.lockedBytes().orElse(usual.lockedBytes()),
        Math.clamp(
            system.hugePages().map(SystemSurvey.HugePages::total).orElse(0L), 0, Integer.MAX_VALUE),
        system
            .hugePages()
            .map(SystemSurvey.HugePages::bytesEach)
            .filter(bytes -> bytes > 4096)
            .orElse(usual.hugePageBytes()));
  }

  private static Machine withContainer(Machine machine, SystemSurvey system) {
    Container container =
        (system.inContainer() ? Container.isolated("container") : Container.host())
            .withShmBytes(system.shm().map(Storage.Space::total).orElse(0L))
            .withMemfdRefused(system.memfdError().isPresent());
    return machine
        .withContainer(container)
        .withEveryProcess(process -> process.withContainer(container.name()));
  }

  private static Machine withSettings(Machine plain, SystemSurvey system) {
    Map<String, String> variables = new TreeMap<>(system.settings());
    Machine machine = plain;
    for (Map.Entry<String, String> file : system.files().entrySet()) {
      boolean users = !file.getKey().equals(SYSTEM_CONFIGURATION);
      machine =
          machine.withFile(users ? USER_CONFIGURATION : SYSTEM_CONFIGURATION, file.getValue());
      if (users) {
        variables.put("NCCL_CONF_FILE", USER_CONFIGURATION);
      }
    }
    return machine.withEveryProcess(
        process -> new ProcessSetup(process.container(), process.host(), variables));
  }
}

package dev.muster.sim.machine.field;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Failure;
import dev.muster.Link;
import dev.muster.LinkKind;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.Result;
import dev.muster.core.DriverReport;
import dev.muster.sim.SimulatedProcess;
import dev.muster.sim.Simulation;
import dev.muster.sim.machine.CudaDriver;
import dev.muster.sim.machine.Gpu;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.NumaNode;
import dev.muster.sim.machine.PeerAccess;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Every row of the tables by which the driver is loaded and cuMem is chosen. */
class DriverDecisionsTest {
  private static final String DEVICE = "NCCL_CUMEM_ENABLE";
  private static final String HOST = "NCCL_CUMEM_HOST_ENABLE";
  private static final Machine NEWEST = withDriver(13000);

  /** GPUs 0 and 1 are peers, and GPU 2 is nobody's, so a job has both kinds of link. */
  private static Machine withDriver(int version) {
    return Machine.of("three", 3)
        .withDriver(CudaDriver.of(version))
        .withWiring(
            wiring ->
                wiring.withPeerAccess(PeerAccess.NONE).withPeerAccess(0, 1, PeerAccess.WORKS));
  }

  private static Machine set(Machine machine, String name, @Nullable String value) {
    return value == null
        ? machine
        : machine.withEveryProcess(process -> process.withVariable(name, value));
  }

  private static Machine without(String symbol) {
    return NEWEST.withDriver(NEWEST.driver().without(symbol));
  }

  /** What some threads of one process were told. */
  private record Asked(
      List<DriverReport> reports, List<Failure> failures, Spy spy, List<String> log) {}

  private static Asked ask(Machine machine, int threads, String failing) {
    Simulation simulation = Simulation.on(set(machine, "NCCL_DEBUG", "INFO")).seed(threads).build();
    SimulatedProcess process = simulation.newProcess();
    Asked asked =
        new Asked(
            new ArrayList<>(), new ArrayList<>(), new Spy(process.platform()), new ArrayList<>());
    asked.spy().fail(failing);
    for (int n = 0; n < threads; n++) {
      process.start(
          "asker " + n,
          () -> {
            try {
              asked.reports().add(DriverReport.of(asked.spy().platform(), Options.defaults(), 0));
            } catch (MusterException e) {
              asked.failures().add(e.failure());
            }
          });
    }
    simulation.run().requireClean().log().forEach(line -> asked.log().add(line.message()));
    return asked;
  }

  private static Asked ask(Machine machine) {
    return ask(machine, 1, "nothing");
  }

  private static DriverReport report(Machine machine) {
    Asked asked = ask(machine);
    assertThat(asked.failures()).isEmpty();
    return asked.reports().getFirst();
  }

  /** Checks the report, and that the links of three processes are made as it says. */
  private static void assertDecides(Machine machine, boolean cuMem, boolean cuMemHost) {
    DriverReport report = report(machine);
    assertThat(List.of(report.cuMem(), report.cuMemHost())).containsExactly(cuMem, cuMemHost);
    SimulatedJob job = SimulatedJob.asProcesses(machine, 3).succeeded();
    assertThat(job.ringLinks())
        .map(Link::kind)
        .containsExactly(LinkKind.IPC_DEVICE, LinkKind.SHARED_HOST, LinkKind.SHARED_HOST);
    assertThat(job.ringLinks()).map(Link::cuMem).containsExactly(cuMem, cuMemHost, cuMemHost);
  }

  @ParameterizedTest
  @CsvSource(
      textBlock =
          """
      # driver, cuMem, host memory, dma-buf, multicast
      11030, false, false, false, false
      11040, false, false, false, false
      11050, false, false, false, false
      11060, false, false, false, false
      11070, false, false, true,  false
      11080, false, false, true,  false
      12000, true,  false, true,  false
      12010, true,  false, true,  true
      12020, true,  false, true,  true
      12030, true,  false, true,  true
      12040, true,  false, true,  true
      12050, true,  false, true,  true
      12060, true,  true,  true,  true
      12070, true,  true,  true,  true
      12080, true,  true,  true,  true
      12090, true,  true,  true,  true
      13000, true,  true,  true,  true
      """)
  void d3ToD6EachDriverHasItsDefaults(
      int version, boolean cuMem, boolean host, boolean dmaBuf, boolean multicast) {
    assertDecides(withDriver(version), cuMem, host);
    DriverReport hopper = report(Machine.preset("dgx-h100").withDriver(CudaDriver.of(version)));
    assertThat(List.of(hopper.dmaBuf(), hopper.multicast())).containsExactly(dmaBuf, multicast);
  }

  @Test
  void d1Driver112IsASystemErrorWithoutAWarning() {
    Asked asked = ask(withDriver(11020));
    assertThat(asked.failures()).map(Failure::code).containsExactly(Result.SYSTEM_ERROR);
    assertThat(asked.log()).isEmpty();
    assertThat(SimulatedJob.asProcesses(withDriver(11020), 1).failure(0).message())
        .contains("SYSTEM_ERROR", "11.2", "11.3");
  }

  @ParameterizedTest
  @EnumSource(names = {"ABSENT", "MISMATCHED"})
  void d1ADriverThatDoesNotStartIsASystemError(CudaDriver.State state) {
    assertThat(
            SimulatedJob.asProcesses(NEWEST.withDriver(NEWEST.driver().withState(state)), 1)
                .failure(0)
                .code())
        .isEqualTo(Result.SYSTEM_ERROR);
  }

  @Test
  void d1StartsTheDriverOnceAndInOrder() {
    Asked asked = ask(NEWEST, 4, "nothing");
    assertThat(asked.reports()).hasSize(4);
    assertThat(asked.spy().calls("Driver.init")).hasSize(1);
    assertThat(asked.spy().calls("Driver."))
        .containsSubsequence(
            "Driver.init[0]",
            "Driver.version[]",
            "Driver.has[cuDeviceGet]",
            "Driver.attribute[102, 0]");
  }

  @Test
  void d1KeepsAFailure() {
    Asked asked = ask(NEWEST, 3, "Driver.init");
    assertThat(asked.failures())
        .hasSize(3)
        .allMatch(failure -> failure.code() == Result.SYSTEM_ERROR);
    assertThat(asked.spy().calls("Driver.init")).hasSize(1);
  }

  @ParameterizedTest
  @CsvSource({",false", "'',false", "0,false", "1,true", "00,true", "false,true"})
  void d2LaunchBlockingIsOnUnlessUnsetEmptyOrZero(@Nullable String value, boolean on) {
    Machine machine = set(NEWEST, "CUDA_LAUNCH_BLOCKING", value);
    assertThat(report(machine).launchBlocking()).isEqualTo(on);
    assertThat(SimulatedJob.asThreads(machine, 2).failures).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"cuGetErrorString", "cuGetErrorName", "cuDeviceGet", "cuDeviceGetAttribute"})
  void d3AMissingRequiredSymbolFails(String symbol) {
    assertThat(ask(without(symbol)).failures())
        .singleElement()
        .extracting(Failure::message)
        .asString()
        .contains("SYSTEM_ERROR", symbol);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "cuMemGetAddressRange",
        "cuCtxCreate",
        "cuCtxDestroy",
        "cuCtxGetDevice",
        "cuPointerGetAttribute",
        "cuMemRetainAllocationHandle",
        "cuMemGetAllocationPropertiesFromHandle",
        "cuMemGetHandleForAddressRange",
        "cuLaunchKernelEx",
        "cuMulticastCreate"
      })
  void d3AMissingOptionalSymbolIsJustAbsent(String symbol) {
    assertDecides(without(symbol), true, true);
  }

  @Test
  void d3AFeatureNeedsAllItsSymbols() {
    Machine hopper = Machine.preset("dgx-h100");
    DriverReport report =
        report(
            hopper.withDriver(
                hopper.driver().without("cuMulticastUnbind", "cuMemGetHandleForAddressRange")));
    assertThat(List.of(report.multicast(), report.dmaBuf())).containsOnly(false);
  }

  @ParameterizedTest
  @ValueSource(strings = {"cuMemCreate", "cuMemMap", "cuMemImportFromShareableHandle"})
  void d4X16AnAbsentCuMemSymbolIsNeverCalled(String symbol) {
    assertDecides(without(symbol), false, false);
    assertThat(ask(without(symbol)).spy().calls("CuMem.")).isEmpty();
  }

  @Test
  void d4NeedsTheDevicesWordAndTakesAnErrorForNo() {
    assertThat(report(NEWEST.withEveryGpu(gpu -> gpu.withAttribute(102, 0))).cuMemSupported())
        .isFalse();
    assertThat(ask(NEWEST, 1, "Driver.attribute[102").reports())
        .map(DriverReport::cuMem)
        .containsExactly(false);
  }

  @ParameterizedTest
  @CsvSource({
    "13000,'',true",
    "13000,-2,true",
    "11080,-2,false",
    "11080,1,true",
    "13000,7,true",
    "13000,0,false",
    "13000,-1,false"
  })
  void d5TheSwitchOverridesSupport(int version, String value, boolean on) {
    assertDecides(set(withDriver(version), DEVICE, value), on, version >= 12060);
  }

  @ParameterizedTest
  @CsvSource({
    "12010,1,false",
    "12050,'',false",
    "12050,-1,false",
    "12060,'',true",
    "12060,-1,true",
    "13000,0,false",
    "12020,1,true",
    "12030,1,true",
    "12040,-2,true"
  })
  void d6TheHostSwitchGoesByTheFirstRowThatMatches(int version, String value, boolean on) {
    assertDecides(set(withDriver(version), HOST, value), true, on);
  }

  @ParameterizedTest
  @CsvSource({"3,3", "-1,0"})
  void d7TheProbeCreatesOneLeastAllocationNearTheDevice(int attribute, int node) {
    Machine machine =
        NEWEST
            .withNumaNodes(List.of(NumaNode.of(0, 0, 2), NumaNode.of(3, 2, 2)))
            .withEveryGpu(gpu -> gpu.withNumaNode(attribute));
    Asked asked = ask(machine, 4, "nothing");
    assertThat(asked.reports()).hasSize(4).allMatch(DriverReport::cuMemHost);
    assertThat(asked.spy().calls("CuMem.create"))
        .containsExactly("CuMem.create[2097152, OnHost[numaNode=" + node + "]]");
  }

  @Test
  void d7X16ARefusalIsOffForEveryThreadWithOneNote() {
    Machine refusing =
        set(NEWEST.withEveryGpu(gpu -> gpu.withCuMemHost(Gpu.CuMemHost.CREATE_REFUSED)), HOST, "1");
    Asked asked = ask(refusing, 6, "nothing");
    assertThat(asked.reports()).hasSize(6).noneMatch(DriverReport::cuMemHost);
    assertThat(asked.log()).filteredOn(line -> line.contains("SYS_NICE")).hasSize(1);
    assertDecides(refusing, true, false);
  }

  @ParameterizedTest
  @ValueSource(strings = {"Driver.attribute[134", "CuMem.granularity"})
  void x16AnErrorWhilePreparingTheProbeIsOff(String call) {
    assertThat(ask(NEWEST, 3, call).reports()).hasSize(3).noneMatch(DriverReport::cuMemHost);
  }

  @ParameterizedTest
  @CsvSource({"12010,1,1", "12020,1,3", "12030,1,3", "12030,0,1", "12030,,1", "12040,1,1"})
  void d8OnlyDrivers122And123GetAContextOnEveryDevice(
      int version, @Nullable String value, int contexts) {
    SimulatedJob job =
        SimulatedJob.asProcesses(set(withDriver(version), HOST, value), 1).succeeded();
    assertThat(Set.copyOf(job.processes.getFirst().calls("Driver.retainPrimaryContext")))
        .hasSize(contexts);
  }

  @ParameterizedTest
  @CsvSource({
    "11080,0x1,true",
    "11080,010,true",
    "11080,1st,false",
    "11080,yes,true",
    "11080,' +2',true",
    "13000,08,true",
    "13000,0x0,false",
    "13000,off,false",
    "13000,-0x2,true",
    "13000,99999999999999999999,true",
    "11080,99999999999999999999,false"
  })
  void d9AValueIsACIntegerOrAWordOrElseUnset(int version, String value, boolean on) {
    assertThat(report(set(withDriver(version), DEVICE, value)).cuMem()).isEqualTo(on);
  }

  @Test
  void d9TheEnvironmentWinsOverTheUsersFileWhichWinsOverTheSystems() {
    Machine system = NEWEST.withFile("/etc/nccl.conf", DEVICE + "=0\n" + HOST + "=0\n");
    assertDecides(system, false, false);
    Machine home = set(system.withFile("/home/me/.nccl.conf", DEVICE + "=1\n"), "HOME", "/home/me");
    assertDecides(home, true, false);
    assertDecides(
        set(home.withFile("/job.conf", HOST + "=1\n"), "NCCL_CONF_FILE", "/job.conf"), false, true);
    assertDecides(set(home, DEVICE, "0"), false, false);
  }
}

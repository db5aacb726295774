package dev.muster.conformance.rules;

import dev.muster.Communicator;
import dev.muster.DebugLevel;
import dev.muster.Failure;
import dev.muster.LocalRanks;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.Result;
import dev.muster.conformance.lab.Job;
import dev.muster.conformance.lab.JobResult;
import dev.muster.conformance.lab.Lab;
import dev.muster.conformance.lab.Need;
import dev.muster.conformance.lab.ProcessSettings;
import dev.muster.conformance.lab.Question;
import dev.muster.core.DriverReport;
import dev.muster.harness.LedgerEntry;
import dev.muster.harness.Rank;
import dev.muster.harness.Run;
import dev.muster.platform.CuMem;
import dev.muster.platform.DeviceAttribute;
import dev.muster.platform.Driver;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Resource;
import dev.muster.platform.Self;
import dev.muster.sim.machine.CudaDriver;
import dev.muster.sim.machine.Gpu;
import dev.muster.sim.machine.Machine;
import java.util.BitSet;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.TreeSet;

/** Section 2: how Muster starts the driver and NVML, and what it leaves alone. */
final class DriverRules {
  private static final String UNSET = "unset";

  private DriverRules() {}

  static List<Rule> all() {
    return List.of(
        Rule.of("2.1", Jobs.ON_GPUS, DriverRules::startsOnce),
        Rule.of(
                "2.2",
                Jobs.ANY,
                List.of(
                    "cuGetErrorString", "cuGetErrorName", "cuDeviceGet", "cuDeviceGetAttribute"),
                DriverRules::refusesAnUnfitDriver)
            .needing(Need.MADE_TO_ORDER),
        Rule.of(
                "2.3",
                Jobs.SEVERAL,
                List.of(
                    "cuMemCreate",
                    "cuMemSetAccess",
                    "cuStreamBatchMemOp",
                    "cuMulticastCreate",
                    "cuMemGetHandleForAddressRange"),
                DriverRules::doesWithoutOptionalSymbols)
            .needing(Need.MADE_TO_ORDER),
        Rule.of(
            "2.4",
            Jobs.ON_GPUS,
            List.of("1", "0", "", "00", UNSET),
            DriverRules::readsLaunchBlocking),
        Rule.of("2.5", Jobs.ON_GPUS, DriverRules::choosesCuMem),
        Rule.of(
            "2.6",
            Jobs.ON_GPUS,
            List.of("", "cuMemCreate=NOT_PERMITTED", "", "cuMemGetAllocationGranularity=UNKNOWN"),
            DriverRules::probesCuMemHost),
        Rule.of(
                "2.7",
                Jobs.ANY,
                List.of(12020, 12030, 12040, 12010),
                DriverRules::makesAllContextsOnlyWhereNeeded)
            .needing(Need.MADE_TO_ORDER),
        Rule.of(
            "2.8",
            Jobs.ON_GPUS,
            List.of("", "cuMemAlloc:2=OUT_OF_MEMORY", "cuMemAlloc:1=OUT_OF_MEMORY"),
            DriverRules::leavesTheCallerAsFound),
        Rule.of("2.9", Jobs.ON_GPUS, DriverRules::allocatesNearTheGpu).needing(Need.NVML),
        Rule.of(
            "2.10",
            Jobs.ON_GPUS,
            List.of(
                "nvmlInit:1+=LIB_RM_VERSION_MISMATCH",
                "nvmlDeviceGetHandleByPciBusId:1+=NO_PERMISSION",
                "nvmlDeviceGetIndex:1+=GPU_IS_LOST"),
            DriverRules::doesWithoutNvml),
        Rule.of("2.11", Jobs.SEVERAL, DriverRules::touchesOnlyItsOwnGpu)
            .needing(Need.MADE_TO_ORDER));
  }

  private static void startsOnce(Lab lab, Job job) {
    Run clean = lab.pass(job.with(Job.Trait.RECORDED), rank -> rank.join().close());
    Expect.equal("the number of starts", starts(clean), job.layout().processCount());
    Run failed =
        lab.pass(
            job.alone().faulting(0, "cuInit=NO_DEVICE").with(Job.Trait.RECORDED),
            rank -> {
              for (int index : List.of(0, 0, -1)) {
                Failure failure =
                    Expect.fails(
                        Result.SYSTEM_ERROR,
                        () -> rank.backend().join(rank.id(), index, 1, rank.options()));
                Expect.says(failure.message(), "CUDA_ERROR_NO_DEVICE", "CUDA_VISIBLE_DEVICES");
              }
            });
    Expect.equal("the number of failed starts", starts(failed), 1);
  }

  private static int starts(Run run) {
    return Collections.frequency(Scripts.calls(run), "cuInit");
  }

  private static void refusesAnUnfitDriver(Lab lab, Job job, String symbol) {
    CudaDriver fit = CudaDriver.of(11030);
    expectRefusal(lab, job, fit.without(symbol), symbol);
    expectRefusal(lab, job, CudaDriver.of(11020), "11.2", "11.3");
    expectRefusal(lab, job, fit.withState(CudaDriver.State.ABSENT), "Install the NVIDIA driver");
    expectRefusal(lab, job, fit.withState(CudaDriver.State.MISMATCHED), "kernel module");
    lab.pass(job.alone().on(Machine.of("oldest", 1).withDriver(fit)), Scripts::standard);
  }

  private static void expectRefusal(Lab lab, Job job, CudaDriver driver, String... words) {
    lab.pass(
        job.alone().on(Machine.of("unfit", 1).withDriver(driver)),
        rank -> Expect.says(Expect.fails(Result.SYSTEM_ERROR, rank::join).message(), words));
  }

  private static void doesWithoutOptionalSymbols(Lab lab, Job job, String symbol) {
    Machine whole = Machine.preset("gb200");
    Job lacking =
        job.on(whole.withDriver(whole.driver().without(symbol))).onDevices(rank -> rank / 2);
    Run run = lab.pass(lacking.with(Job.Trait.RECORDED), Scripts::standard);
    Expect.that(!Scripts.calls(run).contains(symbol), symbol + " not to be called");
    lab.pass(
        lacking.alone(),
        rank -> {
          DriverReport report = report(rank);
          boolean cuMem = !symbol.equals("cuMemCreate") && !symbol.equals("cuMemSetAccess");
          Expect.equal("cuMem", List.of(report.cuMem(), report.cuMemHost()), List.of(cuMem, cuMem));
          Expect.says(report.cuMemReason(), cuMem ? "support" : symbol);
          Expect.equal("multicast", report.multicast(), !symbol.equals("cuMulticastCreate"));
          Expect.equal("dma-buf", report.dmaBuf(), !symbol.equals("cuMemGetHandleForAddressRange"));
        });
  }

  private static void readsLaunchBlocking(Lab lab, Job job, String value) {
    lab.pass(
        job.alone(),
        rank -> {
          ProcessSettings.of(rank).set("CUDA_LAUNCH_BLOCKING", valueOf(value));
          Expect.equal(
              "launch blocking", report(rank).launchBlocking(), List.of("1", "00").contains(value));
        });
  }

  private static void choosesCuMem(Lab lab, Job job) {
    lab.pass(
        job.alone(),
        rank -> {
          Driver driver = rank.platform().driver();
          driver.init(0);
          boolean supported =
              driver.version() >= 12000
                  && driver.has("cuMemCreate")
                  && driver.attribute(
                          DeviceAttribute.VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, deviceOf(rank))
                      != 0;
          Map<String, Boolean> table = new TreeMap<>();
          List.of(UNSET, "", "-2", "-0x2", "9".repeat(20), "2 GPUs")
              .forEach(value -> table.put(value, supported));
          List.of("1", "0xA", "010", "yes").forEach(value -> table.put(value, true));
          List.of("0", "-1", "off").forEach(value -> table.put(value, false));
          table.forEach(
              (value, on) -> {
                ProcessSettings.of(rank).set("NCCL_CUMEM_ENABLE", valueOf(value));
                DriverReport report = report(rank);
                Expect.equal("support for cuMem", report.cuMemSupported(), supported);
                Expect.equal("cuMem with '" + value + "'", report.cuMem(), on);
              });
        });
  }

  private static void probesCuMemHost(Lab lab, Job job, String fault) {
    Job alone = job.alone().with(Job.Trait.RECORDED);
    Run run =
        lab.pass(
            fault.isEmpty() ? alone : alone.faulting(0, fault),
            rank -> {
              rank.platform().driver().init(0);
              int version = rank.platform().driver().version();
              boolean works = version >= 12020 && fault.isEmpty() && hostMemoryWorks(rank);
              rank.point("asking");
              for (String value : List.of(UNSET, "", "-1", "0", "1", "-5")) {
                ProcessSettings.of(rank).set("NCCL_CUMEM_HOST_ENABLE", valueOf(value));
                boolean wanted =
                    List.of("1", "-5").contains(value) || (!value.equals("0") && version >= 12060);
                Expect.equal(
                    "cuMem host memory with '" + value + "'",
                    report(rank).cuMemHost(),
                    wanted && works);
              }
            });
    List<String> calls = Scripts.calls(run);
    int probes =
        Collections.frequency(calls.subList(calls.indexOf("@asking"), calls.size()), "cuMemCreate");
    Expect.that(probes <= 1, "one probe at most, not " + probes);
  }

  private static boolean hostMemoryWorks(Rank rank) {
    CuMem cuMem = rank.platform().cuMem();
    try {
      int node = rank.platform().driver().attribute(DeviceAttribute.HOST_NUMA_ID, deviceOf(rank));
      CuMem.Location host = new CuMem.OnHost(Math.max(0, node));
      cuMem.release(cuMem.create(cuMem.granularity(host), host));
      return true;
    } catch (PlatformException refused) {
      return false;
    }
  }

  private static void makesAllContextsOnlyWhereNeeded(Lab lab, Job job, int version) {
    lab.pass(
        job.alone().on(Machine.of("three", 3).withDriver(CudaDriver.of(version))),
        rank -> {
          for (boolean host : List.of(false, true)) {
            rank.join(rank.options().cuMemHost(host)).close();
            long devices =
                rank.held().stream()
                    .filter(held -> held.resource() == Resource.CONTEXT)
                    .map(LedgerEntry::handle)
                    .distinct()
                    .count();
            boolean all = host && (version == 12020 || version == 12030);
            Expect.equal("the number of devices with a context", devices, all ? 3L : 1L);
            Expect.equal("the current context", rank.platform().driver().currentContext(), 0L);
          }
        });
  }

  private static void leavesTheCallerAsFound(Lab lab, Job job, String fault) {
    List<Integer> devices = job.devices();
    lab.pass(
        fault.isEmpty() ? job.alone() : job.alone().faulting(0, fault),
        rank -> {
          Self self = rank.platform().self();
          BitSet narrowed = self.affinity();
          narrowed.set(narrowed.length() - 1, narrowed.cardinality() == 1);
          self.setAffinity(narrowed);
          Runnable use =
              () -> {
                long context = rank.platform().driver().currentContext();
                try (LocalRanks ranks = rank.backend().initAll(devices, rank.options())) {
                  Scripts.reduceOnEach(ranks);
                  Scripts.joinAndReduce(rank, rank.options());
                } catch (MusterException e) {
                  Expect.that(!fault.isEmpty(), "no failure, but " + e.getMessage());
                }
                Expect.equal(
                    "the current context", rank.platform().driver().currentContext(), context);
                Expect.equal("the affinity", self.affinity(), narrowed);
              };
          Scripts.inContext(rank, use);
          use.run();
        });
  }

  private static void allocatesNearTheGpu(Lab lab, Job job) {
    Job alone = job.alone().with(Job.Trait.RECORDED);
    List<Integer> devices = alone.devices();
    Question<Measured> initAll =
        rank -> {
          Scripts.initAll(rank, devices).close();
          return Measured.of(rank);
        };
    JobResult<Measured> played = lab.ask(alone, initAll);
    List<String> calls = Scripts.calls(played.run());
    int bound = calls.indexOf("sched_setaffinity");
    int restored = calls.lastIndexOf("sched_setaffinity");
    Expect.equal("binding", bound >= 0, played.answers().getFirst().nearbyCpus() > 0);
    Expect.that(
        bound == restored || calls.subList(bound, restored).contains("cuMemAlloc"),
        "the buffer to be allocated while the thread is bound");
    lab.ask(alone.faulting(0, "sched_setaffinity:1+=EINVAL"), initAll);
    Run joined = lab.pass(alone, rank -> rank.join().close());
    Expect.that(!Scripts.calls(joined).contains("sched_setaffinity"), "a join not to bind");
  }

  private static void doesWithoutNvml(Lab lab, Job job, String fault) {
    JobResult<Measured> played =
        lab.ask(
            job.asProcesses().faultingAll(fault),
            rank -> {
              try (Communicator comm = rank.join(rank.options().debug(DebugLevel.WARN))) {
                Expect.says(ProcessSettings.of(rank).takeLog(), "without NVML");
                Expect.equal("NVML sessions", Scripts.count(rank, Resource.NVML_SESSION), 0L);
                Scripts.reduce(comm);
              }
              return Measured.of(rank);
            });
    OrderRules.expectRing(played, Comparator.comparing(Measured::busId));
  }

  private static void touchesOnlyItsOwnGpu(Lab lab, Job job) {
    Machine exclusive =
        Machine.preset("dgx-a100")
            .withEveryGpu(gpu -> gpu.withComputeMode(Gpu.ComputeMode.EXCLUSIVE_PROCESS))
            .withGpu(7, gpu -> gpu.withLost(true))
            .withGpu(6, gpu -> gpu.withComputeMode(Gpu.ComputeMode.PROHIBITED));
    lab.pass(job.asProcesses().on(exclusive), Scripts::standard);
    lab.pass(
        job.asProcesses().on(exclusive),
        rank -> {
          try (Communicator comm = rank.join()) {
            Map<Integer, String> modes =
                Map.of((rank.index() + 1) % rank.count(), "EXCLUSIVE_PROCESS", 6, "PROHIBITED");
            for (int device : new TreeSet<>(modes.keySet())) {
              Failure failure =
                  Expect.fails(
                      Result.INVALID_DEVICE_INDEX,
                      () -> rank.backend().initAll(List.of(device), rank.options()));
              Expect.says(failure.message(), Objects.requireNonNull(modes.get(device)));
            }
            comm.barrier();
          }
        });
  }

  private static DriverReport report(Rank rank) {
    return DriverReport.of(rank.backend().platform(), Options.defaults(), deviceOf(rank));
  }

  private static int deviceOf(Rank rank) {
    return rank.options().device().orElseThrow();
  }

  private static Optional<String> valueOf(String value) {
    return Optional.of(value).filter(text -> !text.equals(UNSET));
  }
}

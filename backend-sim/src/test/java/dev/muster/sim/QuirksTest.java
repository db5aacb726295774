package dev.muster.sim;

import static dev.muster.platform.CudaError.DEVICE_UNAVAILABLE;
import static dev.muster.platform.CudaError.INVALID_DEVICE;
import static dev.muster.platform.CudaError.INVALID_VALUE;
import static dev.muster.platform.CudaError.LAUNCH_FAILED;
import static dev.muster.platform.CudaError.MAP_FAILED;
import static dev.muster.platform.CudaError.NOT_FOUND;
import static dev.muster.platform.CudaError.NOT_PERMITTED;
import static dev.muster.platform.CudaError.NOT_SUPPORTED;
import static dev.muster.platform.CudaError.NO_DEVICE;
import static dev.muster.platform.CudaError.OPERATING_SYSTEM;
import static dev.muster.platform.CudaError.PEER_ACCESS_ALREADY_ENABLED;
import static dev.muster.platform.CudaError.PEER_ACCESS_UNSUPPORTED;
import static dev.muster.platform.CudaError.SHARED_OBJECT_INIT_FAILED;
import static dev.muster.platform.CudaError.SYSTEM_DRIVER_MISMATCH;
import static dev.muster.platform.CudaError.TOO_MANY_PEERS;
import static dev.muster.platform.CudaError.UNSUPPORTED_PTX_VERSION;
import static dev.muster.sim.Runs.MIB;
import static dev.muster.sim.Runs.SECOND;
import static dev.muster.sim.Runs.TWO_GPUS;
import static dev.muster.sim.Runs.check;
import static dev.muster.sim.Runs.fails;
import static dev.muster.sim.Runs.pinnedPage;
import static dev.muster.sim.Runs.readInt;
import static dev.muster.sim.Runs.receiveDescriptor;
import static dev.muster.sim.Runs.run;
import static dev.muster.sim.Runs.sendDescriptor;
import static dev.muster.sim.Runs.use;
import static dev.muster.sim.Runs.zeroed;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.platform.CuMem;
import dev.muster.platform.IpcHandle;
import dev.muster.platform.Nvml;
import dev.muster.platform.NvmlError;
import dev.muster.platform.Streams;
import dev.muster.sim.Runs.Note;
import dev.muster.sim.Runs.Program;
import dev.muster.sim.machine.Container;
import dev.muster.sim.machine.CudaDriver;
import dev.muster.sim.machine.Gpu;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.NvmlState;
import dev.muster.sim.machine.PeerAccess;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** What odd machines do to the platform. */
class QuirksTest {
  private static Machine withPeerAccess(PeerAccess access) {
    return TWO_GPUS.withWiring(wiring -> wiring.withPeerAccess(access));
  }

  private static Program exporter(int device, Note<IpcHandle> handle) {
    return p -> {
      use(p, device);
      handle.put(p.deviceMemory().exportIpc(zeroed(p, 8)));
      p.tasks().sleep(10 * SECOND);
    };
  }

  @Test
  void f12MigSlicesShareAnAddressButNoMemory() {
    var handle = new Note<IpcHandle>();
    check(
        Machine.of("mig", 1).withMigSlices(0, 2),
        exporter(1, handle),
        p -> {
          use(p, 0);
          assertThat(p.driver().busId(0)).isEqualTo(p.driver().busId(1));
          assertThat(p.driver().uuid(0)).isNotEqualTo(p.driver().uuid(1));
          fails(PEER_ACCESS_UNSUPPORTED, () -> p.deviceMemory().openIpc(handle.take(p)));
        });
  }

  @Test
  void f13AVariableHidesAGpuFromCudaAndACgroupFromNvmlToo() {
    String hidden = TWO_GPUS.gpus().get(0).busId();
    var handle = new Note<IpcHandle>();
    check(
        TWO_GPUS
            .withContainer(
                Container.isolated("box").withIpcNamespace(Container.HOST).withDevices(List.of(1)))
            .withProcess(1, setup -> setup.withVisibleDevices(1))
            .withProcess(2, setup -> setup.withContainer("box"))
            .withProcess(3, setup -> setup.withVisibleDevices()),
        exporter(0, handle),
        p -> {
          use(p, 0);
          p.nvml().init();
          assertThat(p.driver().deviceCount()).isEqualTo(1);
          assertThat(p.driver().busId(0)).isNotEqualTo(hidden);
          assertThat(p.nvml().index(p.nvml().deviceAt(hidden))).isZero();
        },
        p -> {
          use(p, 0);
          p.nvml().init();
          fails(NvmlError.NOT_FOUND, () -> p.nvml().deviceAt(hidden));
          fails(MAP_FAILED, () -> p.deviceMemory().openIpc(handle.take(p)));
        },
        p -> fails(NO_DEVICE, () -> p.driver().init(0)));
  }

  @ParameterizedTest
  @CsvSource({"WORKS, 1", "WRITES_DROPPED, 0"})
  void f15OnlyAKernelsWritesAreDropped(PeerAccess access, int landed) {
    check(
        withPeerAccess(access),
        p -> {
          long peer = use(p, 1);
          long remote = zeroed(p, 8);
          use(p, 0);
          p.driver().enablePeerAccess(peer);
          fails(PEER_ACCESS_ALREADY_ENABLED, () -> p.driver().enablePeerAccess(peer));
          var lists = new Lists(p);
          p.words().store(lists.word, 1);
          lists.run(Lists.copy(remote, lists.word, 4));
          assertThat(readInt(p, remote)).isEqualTo(landed);
          p.deviceMemory().write(remote, MemorySegment.ofArray(new int[] {4}));
          assertThat(readInt(p, remote)).isEqualTo(4);
        });
  }

  @Test
  void f16AClaimOfPeerAccessCanBeFalse() {
    check(
        withPeerAccess(PeerAccess.ENABLE_FAILS),
        p -> {
          long peer = use(p, 1);
          use(p, 0);
          assertThat(p.driver().canAccessPeer(0, 1)).isTrue();
          fails(PEER_ACCESS_UNSUPPORTED, () -> p.driver().enablePeerAccess(peer));
          long address = p.cuMem().reserve(2 * MIB);
          p.cuMem().map(address, 2 * MIB, p.cuMem().create(2 * MIB, new CuMem.OnDevice(1)));
          fails(
              INVALID_DEVICE, () -> p.cuMem().allowAccess(address, 2 * MIB, new CuMem.OnDevice(0)));
        });
  }

  @Test
  void f17ProcessesShareThePeerBudget() {
    var handle = new Note<IpcHandle>();
    check(
        Machine.of("three", 3).withGpu(0, gpu -> gpu.withPeersInUse(7)),
        exporter(0, handle),
        p -> {
          use(p, 1);
          long address = p.deviceMemory().openIpc(handle.take(p));
          p.tasks().sleep(2 * SECOND);
          p.deviceMemory().closeIpc(address);
          p.tasks().sleep(10 * SECOND);
        },
        p -> {
          long peer = use(p, 2);
          use(p, 0);
          p.tasks().sleep(SECOND);
          fails(TOO_MANY_PEERS, () -> p.driver().enablePeerAccess(peer));
          p.tasks().sleep(2 * SECOND);
          p.driver().enablePeerAccess(peer);
        });
  }

  @ParameterizedTest
  @EnumSource(Gpu.CuMemHost.class)
  void f18F19CuMemHostMemoryCanBeRefusedAtEitherEnd(Gpu.CuMemHost behaviour) {
    var host = new CuMem.OnHost(0);
    check(
        TWO_GPUS.withGpu(1, gpu -> gpu.withCuMemHost(behaviour)),
        p -> {
          use(p, 0);
          long handle = p.cuMem().create(2 * MIB, host);
          long address = p.cuMem().reserve(2 * MIB);
          p.cuMem().map(address, 2 * MIB, handle);
          p.cuMem().allowAccess(address, 2 * MIB, host);
          p.words().store(address, 6);
          sendDescriptor(p, p.cuMem().exportDescriptor(handle));
        },
        p -> {
          use(p, 1);
          int descriptor = receiveDescriptor(p);
          switch (behaviour) {
            case CREATE_REFUSED -> fails(NOT_PERMITTED, () -> p.cuMem().create(2 * MIB, host));
            case IMPORT_REFUSED ->
                fails(OPERATING_SYSTEM, () -> p.cuMem().importDescriptor(descriptor));
            case WORKS -> {
              long address = p.cuMem().reserve(2 * MIB);
              p.cuMem().map(address, 2 * MIB, p.cuMem().importDescriptor(descriptor));
              p.cuMem().allowAccess(address, 2 * MIB, new CuMem.OnDevice(1));
              assertThat(readInt(p, address)).isEqualTo(6);
            }
          }
        });
  }

  @ParameterizedTest
  @CsvSource({"ABSENT, LIBRARY_NOT_FOUND", "MISMATCHED, LIB_RM_VERSION_MISMATCH"})
  void f21NvmlFailsWhileCudaWorks(NvmlState state, NvmlError error) {
    check(
        TWO_GPUS.withNvml(state),
        p -> {
          use(p, 0);
          fails(error, p.nvml()::init);
        });
  }

  @Test
  void f22ALostGpuIsGoneFromCudaAndFailsInNvml() {
    check(
        TWO_GPUS.withGpu(0, gpu -> gpu.withLost(true)),
        p -> {
          use(p, 0);
          p.nvml().init();
          assertThat(p.nvml().index(p.nvml().deviceAt(p.driver().busId(0)))).isEqualTo(1);
          fails(NvmlError.GPU_IS_LOST, () -> p.nvml().deviceAt(TWO_GPUS.gpus().get(0).busId()));
        });
  }

  @Test
  void losingAGpuEndsWaitsAndFailsItsContextsForGood() {
    Simulation simulation = Simulation.on(TWO_GPUS).build();
    simulation.after(Duration.ofSeconds(1), () -> simulation.loseGpu(0));
    run(
            simulation,
            p -> {
              use(p, 0);
              long page = pinnedPage(p);
              p.streams().waitUntilNonZero(Streams.DEFAULT, List.of(page));
              fails(LAUNCH_FAILED, () -> p.streams().synchronize(Streams.DEFAULT));
              fails(LAUNCH_FAILED, () -> p.deviceMemory().unregisterHost(page));
              p.memory().unmap(page, 4096);
              p.driver().releasePrimaryContext(0);
              fails(DEVICE_UNAVAILABLE, () -> use(p, 0));
            })
        .requireClean();
  }

  @Test
  void f28AnExclusiveGpuServesOneProcessAtATime() {
    check(
        TWO_GPUS
            .withGpu(0, gpu -> gpu.withComputeMode(Gpu.ComputeMode.EXCLUSIVE_PROCESS))
            .withGpu(1, gpu -> gpu.withComputeMode(Gpu.ComputeMode.PROHIBITED)),
        p -> {
          use(p, 0);
          use(p, 0);
          p.tasks().sleep(2 * SECOND);
        },
        p -> {
          p.tasks().sleep(SECOND);
          fails(DEVICE_UNAVAILABLE, () -> use(p, 0));
          fails(DEVICE_UNAVAILABLE, () -> use(p, 1));
          p.tasks().sleep(2 * SECOND);
          use(p, 0);
        });
  }

  @Test
  void oldAndBrokenDrivers() {
    check(
        TWO_GPUS.withDriver(CudaDriver.of(11020).without("cuMemMap")),
        p -> {
          use(p, 0);
          assertThat(p.driver().has("cuMulticastCreate")).isFalse();
          fails(NOT_FOUND, () -> p.cuMem().map(0, 0, 0));
          fails(INVALID_VALUE, () -> p.cuMem().create(2 * MIB, new CuMem.OnHost(0)));
          fails(NOT_SUPPORTED, () -> p.streams().waitUntilNonZero(0, List.of(pinnedPage(p))));
          fails(UNSUPPORTED_PTX_VERSION, () -> p.kernels().load(".version 7.3 .entry k() {}"));
        });
    check(Machine.preset("no-gpu"), p -> fails(SHARED_OBJECT_INIT_FAILED, p.driver()::version));
    check(
        TWO_GPUS.withDriver(CudaDriver.of(13000).withState(CudaDriver.State.MISMATCHED)),
        p -> fails(SYSTEM_DRIVER_MISMATCH, () -> p.driver().init(0)));
  }

  @Test
  void nvmlDescribesTheWiring() {
    Machine machine = Machine.preset("dgx1-v100");
    check(
        machine,
        p -> {
          Nvml nvml = p.nvml();
          nvml.init();
          long first = nvml.deviceAt(machine.gpus().get(0).busId());
          long last = nvml.deviceAt(machine.gpus().get(7).busId());
          assertThat(nvml.commonAncestor(first, last)).isEqualTo(50);
          assertThat(nvml.nearbyCpus(last).nextSetBit(0)).isEqualTo(20);
          assertThat(nvml.nvLinkPeer(first, 0)).isEqualTo(machine.gpus().get(1).busId());
          assertThat(nvml.isNvLinkUp(first, 5)).isTrue();
          fails(NvmlError.INVALID_ARGUMENT, () -> nvml.isNvLinkUp(first, 6));
        });
  }
}

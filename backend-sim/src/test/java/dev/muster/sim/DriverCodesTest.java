package dev.muster.sim;

import static dev.muster.platform.CudaError.CONTEXT_IS_DESTROYED;
import static dev.muster.platform.CudaError.HOST_MEMORY_ALREADY_REGISTERED;
import static dev.muster.platform.CudaError.HOST_MEMORY_NOT_REGISTERED;
import static dev.muster.platform.CudaError.INVALID_CONTEXT;
import static dev.muster.platform.CudaError.INVALID_DEVICE;
import static dev.muster.platform.CudaError.INVALID_HANDLE;
import static dev.muster.platform.CudaError.INVALID_IMAGE;
import static dev.muster.platform.CudaError.INVALID_PTX;
import static dev.muster.platform.CudaError.INVALID_VALUE;
import static dev.muster.platform.CudaError.NOT_FOUND;
import static dev.muster.platform.CudaError.NOT_INITIALIZED;
import static dev.muster.platform.CudaError.NOT_SUPPORTED;
import static dev.muster.platform.CudaError.OUT_OF_MEMORY;
import static dev.muster.platform.CudaError.PEER_ACCESS_NOT_ENABLED;
import static dev.muster.platform.CudaError.PEER_ACCESS_UNSUPPORTED;
import static dev.muster.platform.CudaError.UNKNOWN;
import static dev.muster.platform.CudaError.UNSUPPORTED_PTX_VERSION;
import static dev.muster.platform.DeviceAttribute.HANDLE_TYPE_FABRIC_SUPPORTED;
import static dev.muster.platform.DeviceAttribute.HOST_NUMA_ID;
import static dev.muster.platform.DeviceAttribute.MULTICAST_SUPPORTED;
import static dev.muster.sim.Runs.MIB;
import static dev.muster.sim.Runs.SECOND;
import static dev.muster.sim.Runs.check;
import static dev.muster.sim.Runs.fails;
import static dev.muster.sim.Runs.readInt;
import static dev.muster.sim.Runs.run;
import static dev.muster.sim.Runs.start;
import static dev.muster.sim.Runs.use;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.platform.CuMem;
import dev.muster.platform.DeviceMemory;
import dev.muster.platform.Driver;
import dev.muster.platform.IpcHandle;
import dev.muster.platform.Kernels;
import dev.muster.platform.Nvml;
import dev.muster.platform.NvmlError;
import dev.muster.platform.Resource;
import dev.muster.platform.Storage;
import dev.muster.sim.Runs.Note;
import dev.muster.sim.machine.Machine;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** The answers of a real driver 580 with one Hopper GPU. */
class DriverCodesTest {
  private static final Machine ONE_GPU =
      Machine.preset("single-h100")
          .withGpu(
              0,
              gpu -> gpu.withBusId("0000:00:06.0").withAttribute(HANDLE_TYPE_FABRIC_SUPPORTED, 1));

  @Test
  void startingAndDevices() {
    check(
        ONE_GPU,
        p -> {
          Driver driver = p.driver();
          fails(NOT_INITIALIZED, driver::deviceCount);
          assertThat(driver.version()).isEqualTo(13000);
          fails(INVALID_VALUE, () -> driver.init(1));
          driver.init(0);
          fails(INVALID_CONTEXT, () -> p.deviceMemory().allocate(1));
          fails(INVALID_DEVICE, () -> driver.device(1));
          fails(INVALID_DEVICE, () -> driver.device(-1));
          assertThat(driver.busId(0)).isEqualTo("0000:00:06.0");
          assertThat(driver.canAccessPeer(0, 0)).isFalse();
          long context = use(p, 0);
          fails(PEER_ACCESS_UNSUPPORTED, () -> driver.enablePeerAccess(context));
          fails(PEER_ACCESS_NOT_ENABLED, () -> driver.disablePeerAccess(context));
          assertThat(
                  IntStream.of(102, 103, 110, 116, 122, 124, 128).map(n -> driver.attribute(n, 0)))
              .containsOnly(1);
          assertThat(driver.attribute(MULTICAST_SUPPORTED, 0)).isZero();
          assertThat(driver.attribute(HOST_NUMA_ID, 0)).isZero();
          fails(INVALID_VALUE, () -> driver.attribute(9999, 0));
        });
  }

  @Test
  void aContextBelongsToAThreadAndGoesWithItsLastReference() {
    check(
        ONE_GPU,
        p -> {
          long context = use(p, 0);
          p.tasks()
              .start("other", () -> assertThat(p.driver().currentContext()).isZero())
              .join(SECOND);
          assertThat(p.driver().retainPrimaryContext(0)).isEqualTo(context);
          p.driver().releasePrimaryContext(0);
          long memory = p.deviceMemory().allocate(1);
          p.driver().releasePrimaryContext(0);
          assertThat(p.driver().currentDevice()).isZero();
          fails(CONTEXT_IS_DESTROYED, () -> p.deviceMemory().free(0));
          fails(INVALID_CONTEXT, () -> p.driver().releasePrimaryContext(0));
          use(p, 0);
          fails(INVALID_VALUE, () -> p.deviceMemory().free(memory));
        });
  }

  @Test
  void deviceMemory() {
    check(
        ONE_GPU,
        p -> {
          use(p, 0);
          DeviceMemory memory = p.deviceMemory();
          fails(INVALID_VALUE, () -> memory.allocate(0));
          fails(OUT_OF_MEMORY, () -> memory.allocate(1L << 40));
          long before = memory.freeBytes();
          long address = memory.allocate(2 * MIB + 1);
          assertThat(before - memory.freeBytes()).isEqualTo(4 * MIB);
          assertThat(Float.intBitsToFloat(readInt(p, address))).isNaN();
          assertThat(memory.range(address + 5))
              .isEqualTo(new DeviceMemory.Range(address, 2 * MIB + 1));
          fails(NOT_FOUND, () -> memory.range(address + 2 * MIB + 1));
          fails(INVALID_VALUE, () -> memory.fill(address + 2 * MIB, 0, 1));
          memory.free(0);
          IpcHandle handle = memory.exportIpc(address);
          assertThat(memory.exportIpc(address + 4096)).isEqualTo(handle);
          fails(INVALID_CONTEXT, () -> memory.openIpc(handle));
          fails(INVALID_VALUE, () -> memory.openIpc(IpcHandle.of(new byte[64])));
          fails(INVALID_VALUE, () -> memory.closeIpc(address));
          fails(INVALID_VALUE, () -> memory.free(address + 4));
          memory.free(address);
          fails(INVALID_VALUE, () -> memory.free(address));
          assertThat(memory.freeBytes()).isEqualTo(before);
        });
  }

  @Test
  void hostRegistration() {
    check(
        ONE_GPU,
        p -> {
          use(p, 0);
          DeviceMemory memory = p.deviceMemory();
          int file = p.storage().open("/dev/shm", Storage.Open.UNNAMED);
          p.storage().reserve(file, 4096);
          long page = p.memory().mapShared(file, 4096);
          fails(HOST_MEMORY_NOT_REGISTERED, () -> memory.unregisterHost(page));
          memory.registerHost(page, 4096);
          fails(HOST_MEMORY_ALREADY_REGISTERED, () -> memory.registerHost(page, 4096));
          assertThat(memory.hostOnDevice(page)).isEqualTo(page);
          fails(INVALID_VALUE, () -> memory.unregisterHost(page + 8));
          memory.unregisterHost(page);
          fails(INVALID_VALUE, () -> memory.hostOnDevice(page));
        });
  }

  @Test
  void cuMem() {
    check(
        ONE_GPU,
        p -> {
          use(p, 0);
          CuMem cuMem = p.cuMem();
          var device = new CuMem.OnDevice(0);
          long before = p.deviceMemory().freeBytes();
          assertThat(cuMem.granularity(device)).isEqualTo(2 * MIB);
          fails(INVALID_VALUE, () -> cuMem.create(4096, device));
          long handle = cuMem.create(2 * MIB, device);
          int descriptor = cuMem.exportDescriptor(handle);
          cuMem.release(cuMem.importDescriptor(descriptor));
          fails(UNKNOWN, () -> cuMem.importDescriptor(99));
          long address = cuMem.reserve(4 * MIB);
          fails(NOT_SUPPORTED, () -> cuMem.map(address, 4 * MIB, handle));
          cuMem.map(address, 2 * MIB, handle);
          fails(INVALID_VALUE, () -> readInt(p, address));
          cuMem.allowAccess(address, 2 * MIB, device);
          p.deviceMemory().fill(address, 7, 1);
          cuMem.release(handle);
          assertThat(readInt(p, address)).isEqualTo(7);
          fails(INVALID_VALUE, () -> cuMem.unreserve(address, 4 * MIB));
          cuMem.unmap(address, 2 * MIB);
          cuMem.unreserve(address, 4 * MIB);
          assertThat(p.deviceMemory().freeBytes()).isEqualTo(before - 2 * MIB);
          p.descriptors().close(descriptor);
          assertThat(p.deviceMemory().freeBytes()).isEqualTo(before);
          cuMem.release(cuMem.create(2 * MIB, new CuMem.OnHost(0)));
        });
  }

  @Test
  void ipcBetweenProcesses() {
    Simulation simulation = Simulation.on(ONE_GPU).build();
    var exported = new Note<IpcHandle>();
    SimulatedProcess exporter =
        start(
            simulation,
            p -> {
              use(p, 0);
              long address = p.deviceMemory().allocate(4096);
              p.deviceMemory().fill(address, 7, 1024);
              exported.put(p.deviceMemory().exportIpc(address));
              p.tasks().sleep(SECOND);
              p.deviceMemory().free(address);
              p.tasks().sleep(Long.MAX_VALUE);
            });
    Report report =
        run(
            simulation,
            p -> {
              use(p, 0);
              DeviceMemory memory = p.deviceMemory();
              IpcHandle handle = exported.take(p);
              long address = memory.openIpc(handle);
              assertThat(memory.openIpc(handle)).isEqualTo(address);
              memory.closeIpc(address);
              p.tasks().sleep(2 * SECOND);
              assertThat(memory.openIpc(handle)).isEqualTo(address);
              exporter.kill();
              assertThat(readInt(p, address)).isEqualTo(7);
              fails(INVALID_HANDLE, () -> memory.openIpc(handle));
              memory.closeIpc(address);
            });
    assertThat(report.hang()).isEmpty();
    assertThat(report.violations())
        .extracting(Violation::kind)
        .containsExactly(Violation.Kind.FREED_WHILE_OPEN);
    assertThat(report.leaks())
        .extracting(Held::resource)
        .containsExactly(Resource.CONTEXT, Resource.IPC_MAPPING);
  }

  @Test
  void modules() {
    check(
        ONE_GPU,
        p -> {
          use(p, 0);
          Kernels kernels = p.kernels();
          fails(INVALID_IMAGE, () -> kernels.load("junk"));
          fails(INVALID_PTX, () -> kernels.load(".version 7.0 junk"));
          fails(UNSUPPORTED_PTX_VERSION, () -> kernels.load(".version 9.9 .entry k() {}"));
          long module = kernels.load(".version 7.0 .visible .entry k() {}");
          fails(NOT_FOUND, () -> kernels.function(module, "other"));
          long function = kernels.function(module, "k");
          fails(INVALID_VALUE, () -> kernels.launch(function, 1, 1025, 0));
          assertThatThrownBy(() -> kernels.launch(function, 1, 1, 0))
              .hasMessageContaining("stand-in");
          fails(INVALID_HANDLE, () -> kernels.unload(0));
        });
  }

  @Test
  void nvml() {
    check(
        ONE_GPU,
        p -> {
          Nvml nvml = p.nvml();
          fails(NvmlError.UNINITIALIZED, () -> nvml.deviceAt("0000:00:06.0"));
          nvml.init();
          fails(NvmlError.NOT_FOUND, () -> nvml.deviceAt("0000:ff:00.0"));
          fails(NvmlError.INVALID_ARGUMENT, () -> nvml.deviceAt("junk"));
          assertThat(nvml.index(nvml.deviceAt("00000000:00:06.0"))).isZero();
          nvml.shutdown();
          fails(NvmlError.UNINITIALIZED, nvml::driverVersion);
        });
  }
}

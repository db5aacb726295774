package dev.muster.standin.calls;

import dev.muster.platform.CudaError;
import dev.muster.platform.DeviceAttribute;
import dev.muster.platform.PlatformException;
import dev.muster.platform.internal.Cu;
import dev.muster.sim.machine.CudaDriver;
import dev.muster.standin.client.Pointer;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Starting the driver, and asking about devices. */
final class DeviceCalls extends Calls {
  private static final int P2P_PERFORMANCE_RANK = 1;
  private static final int P2P_ACCESS_SUPPORTED = 2;
  private static final int P2P_LAST_ATTRIBUTE = 5;
  private static final Pattern BUS_ID =
      Pattern.compile("(?:(\\p{XDigit}{1,8}):)?(\\p{XDigit}{1,2}):(\\p{XDigit}{1,2})(?:\\.[0-7])?");

  DeviceCalls(Caller caller) {
    super(caller);
  }

  @Override
  void enterRuntime() {
    CudaDriver installed = machine().driver();
    if (installed.state() == CudaDriver.State.ABSENT
        || installed.version() / 1000 < library().major()) {
      throw new Refused(RuntimeErrors.INSUFFICIENT_DRIVER);
    } else if (!process.initialized) {
      cuInit(0);
    }
  }

  public void cuInit(int flags) {
    require(!process.forkedAfterInit, CudaError.NOT_INITIALIZED);
    driver().init(flags);
    process.initialized = true;
  }

  public void cuDeviceGetCount(IntOut count) {
    count.set(driver().deviceCount());
  }

  public void cuDeviceGet(IntOut device, int ordinal) {
    device.set(driver().device(ordinal));
  }

  public void cuDeviceGetName(Pointer name, int room, int device) {
    setText(name, driver().name(device), room);
  }

  @Also("cuDeviceGetUuid")
  public void cuDeviceGetUuid_v2(Pointer uuid, int device) {
    uuid.write(uuidOf(device));
  }

  @Also("cudaDeviceGetPCIBusId")
  public void cuDeviceGetPCIBusId(Pointer busId, int room, int device) {
    setText(busId, driver().busId(device), room);
  }

  @Also("cudaDeviceGetByPCIBusId")
  @Like(Cu.cuDeviceGetPCIBusId)
  public void cuDeviceGetByPCIBusId(IntOut device, String busId) {
    List<Long> wanted = numbers(busId);
    device.set(
        IntStream.range(0, driver().deviceCount())
            .filter(each -> numbers(driver().busId(each)).equals(wanted))
            .findFirst()
            .orElseThrow(() -> new Refused(CudaError.INVALID_DEVICE)));
  }

  public void cuDeviceTotalMem_v2(LongOut bytes, int device) {
    bytes.set(driver().totalMemory(device));
  }

  @Also("cudaDeviceGetAttribute")
  public void cuDeviceGetAttribute(IntOut value, int attribute, int device) {
    value.set(driver().attribute(attribute, device));
  }

  @Like(Cu.cuDeviceGetAttribute)
  public void cuDeviceComputeCapability(IntOut major, IntOut minor, int device) {
    cuDeviceGetAttribute(major, DeviceAttribute.COMPUTE_CAPABILITY_MAJOR, device);
    cuDeviceGetAttribute(minor, DeviceAttribute.COMPUTE_CAPABILITY_MINOR, device);
  }

  @Also("cudaDeviceCanAccessPeer")
  public void cuDeviceCanAccessPeer(IntOut can, int device, int peer) {
    can.set(driver().canAccessPeer(device, peer));
  }

  @Also("cudaDeviceGetP2PAttribute")
  @Like(Cu.cuDeviceCanAccessPeer)
  public void cuDeviceGetP2PAttribute(IntOut value, int attribute, int device, int peer) {
    boolean can = driver().canAccessPeer(device, peer);
    require(device != peer, CudaError.INVALID_DEVICE);
    require(attribute >= P2P_PERFORMANCE_RANK && attribute <= P2P_LAST_ATTRIBUTE);
    value.set(attribute == P2P_ACCESS_SUPPORTED && can);
  }

  @Also("cudaGetDeviceProperties_11")
  @Like(Cu.cuDeviceGetAttribute)
  public void cudaGetDeviceProperties_12(Pointer properties, int device) {
    describe(properties, device, 11);
  }

  @Also("cudaGetDeviceProperties")
  @Like(Cu.cuDeviceGetAttribute)
  public void cudaGetDeviceProperties_v2(Pointer properties, int device) {
    describe(properties, device, library().major());
  }

  private void describe(Pointer properties, int device, int layout) {
    ByteBuffer struct = Pointer.newStruct(DeviceProperties.bytes(layout));
    byte[] name = driver().name(device).getBytes(StandardCharsets.UTF_8);
    struct.put(0, name, 0, Math.min(name.length, DeviceProperties.UUID - 1));
    struct.put(DeviceProperties.UUID, uuidOf(device));
    struct.putLong(DeviceProperties.TOTAL_MEMORY, driver().totalMemory(device));
    for (DeviceProperties.Field field : DeviceProperties.fields(layout)) {
      // A field of 64 bits takes its attribute in its low half.
      struct.putInt(field.offset(), attributeOrZero(field.attribute(), device));
    }
    properties.write(struct);
  }

  /** An old driver lacks the later attributes. */
  private int attributeOrZero(int attribute, int device) {
    try {
      return driver().attribute(attribute, device);
    } catch (PlatformException _) {
      return 0;
    }
  }

  private byte[] uuidOf(int device) {
    UUID uuid = driver().uuid(device);
    return ByteBuffer.allocate(2 * Long.BYTES)
        .putLong(uuid.getMostSignificantBits())
        .putLong(uuid.getLeastSignificantBits())
        .array();
  }

  private static void setText(Pointer target, String text, int room) {
    require(room > 0);
    target.setText(text, room);
  }

  /** The domain, the bus and the slot of a PCI address. */
  static List<Long> numbers(String busId) {
    Matcher parts = BUS_ID.matcher(busId);
    require(parts.matches());
    return IntStream.rangeClosed(1, 3)
        .mapToObj(n -> parts.group(n) == null ? 0 : Long.parseLong(parts.group(n), 16))
        .toList();
  }
}

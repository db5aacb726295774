package dev.muster.sim.gpu;

import dev.muster.platform.CudaError;
import dev.muster.platform.PlatformException;
import dev.muster.sim.memory.AddressSpace;
import dev.muster.sim.memory.BadAccess;
import dev.muster.sim.memory.Mapping;
import dev.muster.sim.os.HostMapping;
import dev.muster.sim.process.Client;
import dev.muster.sim.race.AccessHistory;
import dev.muster.sim.race.Timeline;
import java.lang.foreign.MemorySegment;

/** The driver's copies and fills, each of which begins after its call has. */
final class Copies {
  private final DriverState driverState;
  private final Client client;

  Copies(DriverState driverState) {
    this.driverState = driverState;
    this.client = driverState.client;
  }

  void fill(long address, int value, long count, SimStream stream) {
    client.require(
        count == 0 || (address % 4 == 0 && count > 0 && count <= AddressSpace.MOST_BYTES),
        CudaError.INVALID_VALUE);
    stream.requireValidCapture();
    try {
      check(stream, address, 4 * count, DeviceBus.By.COPY);
    } catch (PlatformException e) {
      if (stream.capture == null) {
        throw e;
      }
      stream.capture.failAtEnd(e);
    }
    stream.submit(
        on ->
            Work.of(
                on,
                "a fill",
                timeline -> {
                  on.context.bus.note(
                      timeline, AccessHistory.Kind.STORE, address, 4 * count, DeviceBus.By.COPY);
                  on.context.bus.fill(address, value, 4 * count);
                }));
  }

  /** Takes a copy of pageable memory now, and enqueues its transfer. */
  void upload(long address, MemorySegment source, SimStream stream) {
    long bytes = source.byteSize();
    MemorySegment staged =
        MemorySegment.ofArray(new long[Math.toIntExact((bytes + 7) / 8)])
            .asSlice(0, bytes)
            .copyFrom(source);
    DeviceBus bus = stream.context.bus;

    stream.submit(
        on ->
            Work.of(
                on,
                "a copy to the device",
                timeline -> {
                  bus.note(timeline, AccessHistory.Kind.STORE, address, bytes, DeviceBus.By.COPY);
                  bus.write(address, staged, DeviceBus.By.COPY);
                }));
  }

  /** Waits for a stream, and then copies on the caller's thread, to which a segment may be tied. */
  void download(long address, MemorySegment target, SimStream stream) {
    poll(address, target.byteSize());
    Work turn = stream.enqueue(Work.marker(stream, "a copy to the host"));
    turn.await(client.thread());
    DeviceBus bus = stream.context.healthy().bus;
    check(stream, address, target.byteSize(), DeviceBus.By.COPY);
    bus.note(
        turn.timeline().askedAt(client.scheduler().now()),
        AccessHistory.Kind.DOWNLOAD,
        address,
        target.byteSize(),
        DeviceBus.By.COPY);
    client.races().host().join(turn.timeline());
    bus.read(address, target, DeviceBus.By.COPY);
  }

  /**
   * Copies between any addresses. A {@code synchronous} copy waits if the host is at either end.
   */
  void copy(long to, long from, long bytes, SimStream stream, boolean synchronous) {
    if (bytes == 0) {
      return;
    }
    client.require(bytes > 0, CudaError.INVALID_VALUE);
    check(stream, to, bytes, DeviceBus.By.ANY_COPY);
    check(stream, from, bytes, DeviceBus.By.ANY_COPY);
    boolean toHost = isOnHost(to);
    boolean fromHost = isOnHost(from);
    if (toHost && !fromHost) {
      poll(from, bytes);
    } else {
      client.thread().changedDevice();
    }
    if (stream.capture == null && isPageable(from) && !toHost) {
      MemorySegment source = MemorySegment.ofArray(new byte[Math.toIntExact(bytes)]);
      stream.context.bus.read(from, source, DeviceBus.By.ANY_COPY);
      if (synchronous) {
        stream.context.queues.synchronize(stream);
      }
      upload(to, source, stream);
      return;
    }
    stream.submit(
        on ->
            Work.of(
                on, "a copy", timeline -> move(on.context.bus, timeline, to, from, bytes, toHost)));
    boolean waits = isPageable(to) || (toHost && fromHost) || (synchronous && (toHost || fromHost));
    if (waits && stream.capture == null) {
      stream.context.queues.synchronize(stream);
      stream.context.healthy();
    }
  }

  private void poll(long address, long bytes) {
    long[] first = new long[1];
    Mapping mapping = driverState.space.find(address);
    if (mapping != null) {
      mapping
          .pages()
          .read(
              address - mapping.address(),
              MemorySegment.ofArray(first).asSlice(0, Math.min(bytes, Long.BYTES)));
    }
    client.thread().pollDevice(address, first[0]);
  }

  private static void move(
      DeviceBus bus, Timeline timeline, long to, long from, long bytes, boolean toHost) {
    bus.note(
        timeline,
        toHost ? AccessHistory.Kind.DOWNLOAD : AccessHistory.Kind.READ,
        from,
        bytes,
        DeviceBus.By.ANY_COPY);
    bus.note(timeline, AccessHistory.Kind.STORE, to, bytes, DeviceBus.By.ANY_COPY);
    bus.copy(to, from, bytes);
  }

  /** Checks the device's end of a copy to or from a segment. */
  void checkTransfer(SimStream stream, long address, long bytes) {
    if (bytes > 0
        && driverState.space.find(address) instanceof CuMemMapping mapping
        && mapping.block.device == null
        && !mapping.isOnHost()
        && !mapping.hasDeviceUsers()
        && bytes <= mapping.end() - address) {
      client.undefined("copied to or from cuMem host memory to which nothing has access");
    }
    check(stream, address, bytes, DeviceBus.By.COPY);
  }

  void check(SimStream stream, long address, long bytes, DeviceBus.By by) {
    HostRegistration pinned = driverState.registrationAt(address);
    client.require(pinned == null || bytes <= pinned.end() - address, CudaError.INVALID_VALUE);
    try {
      stream.context.bus.check(address, bytes, by);
    } catch (BadAccess e) {
      // The driver takes an address that it does not know for pageable memory, and touches it.
      if (by == DeviceBus.By.ANY_COPY && address != 0 && driverState.space.find(address) == null) {
        client.report(e, client.where(), client.callSite());
      }
      throw driverState.refuse(e);
    }
  }

  private boolean isOnHost(long address) {
    return !(driverState.space.find(address) instanceof DeviceMapping mapping)
        || mapping.block.device == null;
  }

  private boolean isPageable(long address) {
    return driverState.space.find(address) instanceof HostMapping
        && driverState.registrationAt(address) == null;
  }
}

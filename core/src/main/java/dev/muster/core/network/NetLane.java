package dev.muster.core.network;

import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.core.support.Owner;
import dev.muster.platform.DeviceMemory;
import dev.muster.platform.NetPlugin;
import dev.muster.platform.Plugin;
import dev.muster.platform.Port;
import dev.muster.platform.Words;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * A lane over one of a network's connections. A receive is posted only for a slot that the kernel
 * has freed, and a slot is freed for the kernel once its send is done, so no credits need travel.
 */
final class NetLane implements Lane {
  private final Id id;
  private final NetDevice device;
  private final NetPlugin net;
  private final Words words;
  private final PeerMemory memory;
  private final int capacity;

  /** Whether a message is a header and its slot in one piece. */
  private final boolean whole;

  /** How many of the network's messages make one of the FIFO's. */
  private final int parts;

  private final long[] requests = new long[Plugin.MOST_REQUESTS];
  private NetDevice.@Nullable Connecting connecting;
  private boolean connected;
  private long comm;
  private long headerRegistration;
  private long slotRegistration;

  // These count parts.
  private long posted;
  private long done;

  private boolean flushing;

  NetLane(Id id, NetDevice device, PeerMemory memory, boolean separateHeaders) {
    this.id = id;
    this.device = device;
    this.net = device.net();
    this.words = device.platform().words();
    this.memory = memory;
    this.capacity = memory.onHost.capacity(id.fifo());
    this.whole = id.fifo() == Port.Fifo.DATA && !separateHeaders;
    this.parts = id.fifo() == Port.Fifo.DATA && separateHeaders ? 2 : 1;
  }

  @Override
  public Id id() {
    return id;
  }

  @Override
  public boolean advance() {
    if (!connected) {
      return connect();
    }
    boolean moved = false;
    while (posted - done < (long) capacity * parts && (id.outgoing() ? send() : receive())) {
      posted++;
      moved |= id.outgoing();
    }
    while (done < posted && test()) {
      moved = true;
    }
    return moved;
  }

  private boolean connect() {
    connecting = connecting != null ? connecting : device.begin(id, memory.wordsOf(id));
    OptionalLong made = connecting == null ? OptionalLong.empty() : connecting.poll();
    if (made.isEmpty()) {
      return false;
    }
    comm = made.getAsLong();
    Owner owner = Objects.requireNonNull(connecting).owner();
    if (!whole) {
      headerRegistration =
          NetDevice.register(
              net, comm, header(0), (long) capacity * PeerMemory.HEADER_BYTES, owner);
    }
    if (id.fifo() == Port.Fifo.DATA) {
      DeviceMemory.Range slots = memory.slotsOf(id);
      slotRegistration =
          memory.gpuDirect.isPresent()
              ? memory
                  .gpuDirect
                  .get()
                  .register(device.platform(), net, comm, slots.address(), slots.bytes(), owner)
              : NetDevice.register(net, comm, slots.address(), slots.bytes(), owner);
    }
    connected = true;
    return true;
  }

  private boolean send() {
    long message = posted / parts;
    long flag = words.load(memory.header(id, message));
    if (!Port.announces(flag, message)) {
      return false;
    } else if (posted % parts == 0) {
      PeerMemory.copyHeader(words, memory.header(id, message), header(message));
    }
    return note(net.send(comm, region(posted, (int) flag)));
  }

  private boolean receive() {
    return posted / parts - words.load(memory.freed(id)) < capacity
        && note(net.receive(comm, region(posted, memory.slotBytes())));
  }

  private boolean note(OptionalLong request) {
    requests[(int) (posted % requests.length)] = request.orElse(0);
    return request.isPresent();
  }

  private boolean test() {
    int index = (int) (done % requests.length);
    OptionalInt size = net.test(requests[index]);
    if (size.isEmpty()) {
      return false;
    }
    long message = done / parts;
    boolean isLast = done % parts == parts - 1;
    if (!id.outgoing() && !flushing) {
      Plugin.Region received = check(message, size.getAsInt());
      // What a card has written to a GPU's memory may still be on its way.
      OptionalLong flush =
          isLast && parts > 1 && memory.gpuDirect.isPresent() && received.bytes() > 0
              ? net.flush(comm, received)
              : OptionalLong.empty();
      if (flush.isPresent()) {
        requests[index] = flush.getAsLong();
        flushing = true;
        return true;
      }
    }
    flushing = false;
    done++;
    if (isLast && id.outgoing()) {
      words.storeRelease(memory.freed(id), message + 1);
    } else if (isLast) {
      PeerMemory.copyHeader(words, header(message), memory.header(id, message));
    }
    return true;
  }

  /** Holds the part that has come to what its header says. */
  private Plugin.Region check(long message, int size) {
    long flag = words.load(header(message));
    Plugin.Region expected = region(done, (int) flag);
    if (!Port.announces(flag, message) || size != expected.bytes()) {
      throw new MusterException(
          Result.SYSTEM_ERROR,
          "",
          "the network delivered "
              + size
              + " bytes of a message of "
              + expected.bytes()
              + " from rank "
              + id.peer(),
          "Report it to the plugin's makers; NCCL_NET=Socket does without it.");
    }
    return expected;
  }

  private Plugin.Region region(long part, int bytes) {
    long message = part / parts;
    if (whole) {
      return new Plugin.Region(header(message), PeerMemory.HEADER_BYTES + bytes, slotRegistration);
    }
    return part % parts == 0
        ? new Plugin.Region(header(message), PeerMemory.HEADER_BYTES, headerRegistration)
        : new Plugin.Region(memory.slot(id, message), bytes, slotRegistration);
  }

  /** Where the network finds or puts a message's header. */
  private long header(long message) {
    return whole
        ? memory.slot(id, message) - PeerMemory.HEADER_BYTES
        : memory.wordsOf(id) + Plugin.HANDLE_BYTES + message % capacity * PeerMemory.HEADER_BYTES;
  }
}

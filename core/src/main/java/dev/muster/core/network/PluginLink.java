package dev.muster.core.network;

import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.core.support.Owner;
import dev.muster.platform.Plugin;
import dev.muster.platform.Plugin.Region;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * The pieces on their way to, or from, one peer through a plugin. Each goes as a head and then in
 * chunks: straight from registered memory, or else through the link's own slots.
 */
final class PluginLink {
  static final int CHUNK_BYTES = 256 * 1024;
  static final int SLOTS = Plugin.MOST_REQUESTS;
  static final int SLOTS_BYTES = SLOTS * CHUNK_BYTES;
  private static final long HEAD = -1;

  /** Memory that the plugin may be given. */
  record Range(long address, int bytes) {
    boolean holds(Piece piece) {
      return piece.address() >= address && piece.address() + piece.bytes() <= address + bytes;
    }
  }

  private record Message(Piece piece, long offset, int bytes, Region region) {
    boolean isInPlace() {
      return offset != HEAD && region.address() == piece.address() + offset;
    }
  }

  private record Flight(Message message, long request) {}

  private final Device device;
  private final Site site;
  private final int peer;
  private final boolean outgoing;
  private final List<Range> shared;
  private final Owner owner;
  private final Owner.Part listening;
  private final Range slots;
  private final Map<Range, Long> registrations = new HashMap<>();
  private final Deque<Piece> pieces = new ArrayDeque<>();
  private final Deque<Flight> flights = new ArrayDeque<>();
  private @Nullable Handshake handshake;
  private @Nullable Message refused;
  private long comm;
  private long offset = HEAD;
  private int slot;

  PluginLink(Device device, int peer, boolean outgoing, List<Range> shared) {
    this.device = device;
    this.site = device.site();
    this.peer = peer;
    this.outgoing = outgoing;
    this.shared = shared;
    this.owner = device.errands().held().part().owner();
    this.listening = device.errands().listeners().part();
    this.slots =
        new Range(device.errands().map(SLOTS_BYTES + Plugin.HANDLE_BYTES, owner), SLOTS_BYTES);
    if (!outgoing) {
      handshake = device.accept(handle().address(), listening.owner(), owner);
      site.mailbox()
          .send(peer, Mailbox.Subject.CONNECTION, handleBytes().toArray(ValueLayout.JAVA_BYTE));
    }
  }

  int peer() {
    return peer;
  }

  void queue(Piece piece) {
    pieces.add(piece);
  }

  boolean isBusy() {
    return !pieces.isEmpty() || !flights.isEmpty();
  }

  /** Says whether anything moved. */
  boolean advance() {
    if (comm == 0) {
      return connect();
    }
    boolean moved = false;
    while (!flights.isEmpty() && land()) {
      moved = true;
    }
    while (!pieces.isEmpty() && flights.size() < SLOTS && launch()) {
      moved = true;
    }
    return moved;
  }

  private boolean connect() {
    if (handshake == null) {
      Optional<byte[]> theirs = site.mailbox().poll(peer, Mailbox.Subject.CONNECTION);
      if (theirs.isEmpty()) {
        return false;
      }
      handleBytes().copyFrom(MemorySegment.ofArray(theirs.get()));
      handshake = device.connect(handle().address(), owner);
    }
    comm = handshake.poll().orElse(0);
    if (comm != 0) {
      listening.close();
    }
    return comm != 0;
  }

  private boolean launch() {
    Piece piece = pieces.getFirst();
    Message message = refused != null ? refused : prepare(piece);
    OptionalLong request =
        outgoing
            ? device.net().send(comm, message.region)
            : device.net().receive(comm, message.region);
    refused = request.isEmpty() ? message : null;
    if (request.isEmpty()) {
      return false;
    }
    flights.add(new Flight(message, request.getAsLong()));
    slot = (slot + 1) % SLOTS;
    offset = offset == HEAD ? 0 : offset + message.bytes;
    if (piece.isSmall() || offset == piece.bytes()) {
      pieces.removeFirst();
      offset = HEAD;
    }
    return true;
  }

  private Message prepare(Piece piece) {
    int bytes =
        offset == HEAD ? piece.headBytes() : (int) Math.min(CHUNK_BYTES, piece.bytes() - offset);
    for (Range range : shared) {
      if (offset != HEAD && range.holds(piece)) {
        device.errands().lend(range.address);
        return new Message(
            piece, offset, bytes, new Region(piece.address() + offset, bytes, registration(range)));
      }
    }
    // A whole slot receives, so that a peer that disagrees is found by its header, not by an error.
    long address = slots.address + (long) slot * CHUNK_BYTES;
    var message =
        new Message(
            piece,
            offset,
            bytes,
            new Region(address, outgoing ? bytes : CHUNK_BYTES, registration(slots)));
    if (outgoing) {
      device.errands().touch(() -> fill(message));
    }
    return message;
  }

  private boolean land() {
    Message message = flights.getFirst().message;
    OptionalInt size = device.net().test(flights.getFirst().request);
    if (size.isPresent()) {
      flights.removeFirst();
      if (!outgoing) {
        device.errands().touch(() -> empty(message, size.getAsInt()));
      }
    }
    return size.isPresent();
  }

  private void fill(Message message) {
    if (message.offset == HEAD) {
      message.piece.writeHead(inSlot(message).asByteBuffer(), site.platform().memory());
    } else {
      inSlot(message).copyFrom(inPiece(message));
    }
  }

  private void empty(Message message, int size) {
    if (message.offset == HEAD && size >= Piece.HEADER_BYTES) {
      message.piece.checkHead(inSlot(message).asByteBuffer(), site.rank());
    }
    if (size != message.bytes) {
      throw new MusterException(
          Result.SYSTEM_ERROR,
          "",
          "the network delivered "
              + size
              + " bytes of a message of "
              + message.bytes
              + " from rank "
              + peer,
          "Report it to the plugin's makers; NCCL_NET=Socket does without it.");
    } else if (message.offset == HEAD) {
      message.piece.readHead(inSlot(message).asByteBuffer(), site.platform().memory());
    } else if (!message.isInPlace()) {
      inPiece(message).copyFrom(inSlot(message));
    }
  }

  private long registration(Range range) {
    return registrations.computeIfAbsent(
        range,
        _ -> Device.register(device.net(), comm, range.address, range.bytes, Plugin.HOST, owner));
  }

  private Range handle() {
    return new Range(slots.address + SLOTS_BYTES, Plugin.HANDLE_BYTES);
  }

  private MemorySegment handleBytes() {
    return site.platform().memory().view(handle().address, handle().bytes);
  }

  private MemorySegment inSlot(Message message) {
    return site.platform().memory().view(message.region.address(), message.bytes);
  }

  private MemorySegment inPiece(Message message) {
    return site.platform().memory().view(message.piece.address() + message.offset, message.bytes);
  }
}

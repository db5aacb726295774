package dev.muster.core.window;

import dev.muster.MusterException;
import dev.muster.SharedObject;
import dev.muster.Window;
import dev.muster.core.memory.Segments;
import dev.muster.core.support.Owner;
import dev.muster.core.support.Retry;
import dev.muster.platform.Errno;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.LongConsumer;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** What all shared objects have in common: their name, and how the ranks come to map it. */
abstract class NamedObject implements SharedObject {
  static final String USING = "using a shared object";

  private static final String OPENING = "opening a shared object";
  private static final Pattern NAME = Pattern.compile("[A-Za-z0-9._-]{1,100}");

  /** An open object's memory. */
  record Open(long address, Lease lease) {}

  final Party party;
  private final String name;
  private final String elements;
  private final long bytes;
  private final int elementBytes;
  private volatile @Nullable Open open;

  NamedObject(Party party, String name, long bytes, String elements, int elementBytes) {
    if (!NAME.matcher(name).matches()) {
      throw Wrong.argument(
          OPENING,
          "the name is '" + name + "'",
          "Use 1 to 100 letters, digits, dots, dashes and underscores.");
    }
    Wrong.checkSize(OPENING, bytes, 1);
    this.party = party;
    this.name = name;
    this.elements = elements;
    this.bytes = bytes;
    this.elementBytes = elementBytes;
  }

  @Override
  public final String name() {
    return name;
  }

  @Override
  public final long size() {
    return bytes;
  }

  @Override
  public final long length() {
    return bytes / elementBytes;
  }

  @Override
  public final void open() {
    if (current().isPresent()) {
      party.job().log().warn("the shared object " + name + " is open already");
      throw Wrong.usage(OPENING, name + " is open already", "Open it once, or close it first.");
    }
    open = party.together(OPENING, this::share);
  }

  @Override
  public final Optional<MemorySegment> segment() {
    return current().map(memory -> memory.lease().view(memory.address()));
  }

  @Override
  public final void close() {
    current().map(Open::lease).ifPresent(party::close);
  }

  /** Gives zeroed elements their first values, on the leader. */
  void prepare(long address) {}

  final Open requireOpen() {
    return current().orElseThrow(this::notOpen);
  }

  /** The object may have been closed, and even opened again, since it gave this. */
  final void require(Open memory) {
    if (memory.lease().isOver()) {
      throw notOpen();
    }
  }

  final long offsetOf(long index) {
    if (index < 0 || index >= length()) {
      throw Wrong.argument(
          USING,
          name + " has " + length() + " " + elements + ", and none with index " + index,
          "Stay within the object.");
    }
    return index * elementBytes;
  }

  private MusterException notOpen() {
    return Wrong.usage(
        USING,
        name + " is not open",
        "Use it between open and close, and while its communicator is open.");
  }

  private Optional<Open> current() {
    return Optional.ofNullable(open).filter(memory -> !memory.lease().isOver());
  }

  private Open share() {
    party.releaseClosed();
    long token =
        party.drawToken("the shared object " + name + " of " + bytes + " bytes of " + elements);
    // Other jobs, and other parts of a split, may be opening the same name.
    String path = Leftovers.OBJECT + Long.toHexString(token) + "-" + name;
    Owner.Part part = party.owner().part();
    Owner.Part named = party.owner().part();
    Runnable nameIsGone = new Leftovers(party.holdings()).watch(List.of(path));
    List<Long> address = new ArrayList<>();
    Optional<Obstacle> obstacle =
        party.verdict(
            party.leads()
                ? create(path, part.owner(), named.owner(), address::add)
                : Optional.empty());
    if (obstacle.isPresent()) {
      nameIsGone.run();
      throw party.fail(obstacle.get());
    } else if (!party.leads()) {
      address.add(attach(path, part.owner(), named.owner()));
    }
    party.meeting().barrier();
    named.close();
    party.meeting().barrier();
    nameIsGone.run();
    Lease lease = new Lease(party.job(), address, bytes, part.owner());
    party.releaseAfter(lease, false, part::close);
    return new Open(address.getFirst(), lease);
  }

  private Optional<Obstacle> create(String path, Owner owner, Owner named, LongConsumer mapped) {
    Platform platform = party.platform();
    Room room = new Room(platform);
    try {
      int file = new Leftovers(party.holdings()).create(path, named);
      Optional<Obstacle> obstacle = room.forOrdinaryPages(Window.Kind.POSIX, bytes, 1);
      if (obstacle.isEmpty()) {
        Retry.run(() -> platform.storage().reserve(file, bytes));
        long address = Segments.map(platform, file, bytes, owner);
        prepare(address);
        mapped.accept(address);
      }
      return obstacle;
    } catch (PlatformException e) {
      if (e.is(Errno.EEXIST)) {
        return Optional.of(
            new Obstacle(
                path + " exists, and its maker is alive or another user",
                "Try again in a new job."));
      }
      throw room.explain(e, Window.Kind.POSIX, false, bytes);
    }
  }

  private long attach(String path, Owner owner, Owner named) {
    Platform platform = party.platform();
    try {
      return Segments.map(platform, PosixBacking.openExisting(platform, path, named), bytes, owner);
    } catch (MusterException e) {
      throw Leftovers.unlessOwnerFailed(party.holdings(), e);
    }
  }
}

package dev.muster.core.window;

import dev.muster.MusterException;
import dev.muster.SharedObject;
import dev.muster.Window;
import dev.muster.core.memory.Releaser;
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
  record Open(long address, MappingScope scope) {}

  final NodeCalls node;
  private final String name;
  private final String elements;
  private final long bytes;
  private final int elementBytes;
  private volatile @Nullable Open open;

  NamedObject(NodeCalls node, String name, long bytes, String elements, int elementBytes) {
    if (!NAME.matcher(name).matches()) {
      throw ArgumentErrors.argument(
          OPENING,
          "the name is '" + name + "'",
          "Use 1 to 100 letters, digits, dots, dashes and underscores.");
    }
    ArgumentErrors.checkSize(OPENING, bytes, 1);
    this.node = node;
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
      node.context().log().warn("the shared object " + name + " is open already");
      throw ArgumentErrors.usage(
          OPENING, name + " is open already", "Open it once, or close it first.");
    }
    open = node.together(OPENING, this::share);
  }

  @Override
  public final Optional<MemorySegment> segment() {
    return current().map(memory -> memory.scope().view(memory.address()));
  }

  @Override
  public final void close() {
    current().map(Open::scope).ifPresent(node::close);
  }

  /** Gives zeroed elements their first values, on the leader. */
  void prepare(long address) {}

  final Open requireOpen() {
    return current().orElseThrow(this::notOpen);
  }

  /** The object may have been closed, and even opened again, since it gave this. */
  final void require(Open memory) {
    if (memory.scope().isOver()) {
      throw notOpen();
    }
  }

  final long offsetOf(long index) {
    if (index < 0 || index >= length()) {
      throw ArgumentErrors.argument(
          USING,
          name + " has " + length() + " " + elements + ", and none with index " + index,
          "Stay within the object.");
    }
    return index * elementBytes;
  }

  private MusterException notOpen() {
    return ArgumentErrors.usage(
        USING,
        name + " is not open",
        "Use it between open and close, and while its communicator is open.");
  }

  private Optional<Open> current() {
    return Optional.ofNullable(open).filter(memory -> !memory.scope().isOver());
  }

  private Open share() {
    node.releaser().releaseNow();
    long token =
        node.drawToken("the shared object " + name + " of " + bytes + " bytes of " + elements);
    // Other jobs, and other parts of a split, may be opening the same name.
    String path = ShmNames.OBJECT + Long.toHexString(token) + "-" + name;
    Releaser.Entry part = node.releaser().add(false, false);
    Owner.Part named = node.owner().part();
    Runnable nameIsGone = new ShmNames(node.resources()).watch(List.of(path));
    List<Long> address = new ArrayList<>();
    Optional<Shortage> shortage =
        Shortage.agree(
            node.resources(), () -> create(path, part.owner(), named.owner(), address::add));
    if (shortage.isPresent()) {
      nameIsGone.run();
      throw shortage.get().fail(node.context());
    } else if (!node.leads()) {
      address.add(attach(path, part.owner(), named.owner()));
    }
    node.barrier().meet();
    named.close();
    node.barrier().meet();
    nameIsGone.run();
    MappingScope scope = new MappingScope(node.context(), address, bytes, part.owner());
    var _ = node.releaser().region(part, address.getFirst(), bytes);
    node.releaseAfter(scope, part);
    return new Open(address.getFirst(), scope);
  }

  private Optional<Shortage> create(String path, Owner owner, Owner named, LongConsumer mapped) {
    Platform platform = node.platform();
    HostCapacity capacity = new HostCapacity(platform);
    try {
      int file = new ShmNames(node.resources()).create(path, named);
      Optional<Shortage> shortage = capacity.forOrdinaryPages(Window.Kind.POSIX, bytes, 1);
      if (shortage.isEmpty()) {
        Retry.run(() -> platform.storage().reserve(file, bytes));
        long address = Segments.map(platform, file, bytes, owner);
        prepare(address);
        mapped.accept(address);
      }
      return shortage;
    } catch (PlatformException e) {
      if (e.is(Errno.EEXIST)) {
        return Optional.of(
            new Shortage(
                path + " exists, and its maker is alive or another user",
                "Try again in a new job."));
      }
      throw capacity.explain(e, Window.Kind.POSIX, false, bytes);
    }
  }

  private long attach(String path, Owner owner, Owner named) {
    Platform platform = node.platform();
    try {
      return Segments.map(platform, PosixBacking.openExisting(platform, path, named), bytes, owner);
    } catch (MusterException e) {
      throw ShmNames.unlessOwnerFailed(node.resources(), e);
    }
  }
}

package dev.muster.sim.os;

import dev.muster.platform.Errno;
import dev.muster.platform.Resource;
import dev.muster.sim.process.Account;
import dev.muster.sim.process.Client;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One process's descriptors. As on Linux, a new one gets the lowest free number. */
public final class DescriptorTable {
  private record Slot(OpenFile file, Account.Entry entry) {}

  /** The standard streams take the numbers below this. */
  private static final int FIRST = 3;

  private final Client client;
  private final int limit;
  private final List<@Nullable Slot> slots = new ArrayList<>();
  private final BitSet used = new BitSet();
  private int count;

  DescriptorTable(Client client, int limit) {
    this.client = client;
    this.limit = limit;
  }

  /** Whether this many more descriptors fit. */
  public boolean hasRoom(int more) {
    return FIRST + count + more <= limit;
  }

  void requireRoom(int more) {
    client.require(hasRoom(more), Errno.EMFILE);
  }

  /** Gives a file a descriptor, for which the caller has made sure of room. */
  public int install(OpenFile file) {
    int index = used.nextClearBit(0);
    if (index == slots.size()) {
      slots.add(null);
    }
    used.set(index);
    count++;
    file.retain();
    slots.set(
        index,
        new Slot(file, client.acquire(Resource.DESCRIPTOR, FIRST + index, 0, file.describe())));
    return FIRST + index;
  }

  public @Nullable OpenFile find(int descriptor) {
    Slot slot = slot(descriptor);
    return slot == null ? null : slot.file;
  }

  OpenFile get(int descriptor) {
    return client.found(find(descriptor), Errno.EBADF);
  }

  /** The file behind a descriptor, if it is of this type. */
  <T extends OpenFile> T get(int descriptor, Class<T> type, Errno otherwise) {
    OpenFile file = get(descriptor);
    client.require(type.isInstance(file), otherwise);
    return type.cast(file);
  }

  void close(int descriptor) {
    Slot slot = client.found(slot(descriptor), Errno.EBADF);
    slots.set(descriptor - FIRST, null);
    used.clear(descriptor - FIRST);
    count--;
    slot.entry.release();
    slot.file.release();
  }

  /** Closes a descriptor, but keeps a reference to its file until {@link #drop}. */
  public OpenFile detach(int descriptor) {
    OpenFile file = get(descriptor);
    file.retain();
    close(descriptor);
    return file;
  }

  public static void drop(OpenFile detached) {
    detached.release();
  }

  void closeAll() {
    for (int index = used.nextSetBit(0); index >= 0; index = used.nextSetBit(index + 1)) {
      close(FIRST + index);
    }
  }

  private @Nullable Slot slot(int descriptor) {
    return descriptor < FIRST || descriptor - FIRST >= slots.size()
        ? null
        : slots.get(descriptor - FIRST);
  }
}

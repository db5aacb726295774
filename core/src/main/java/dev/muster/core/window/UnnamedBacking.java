package dev.muster.core.window;

import dev.muster.core.memory.Backing;
import dev.muster.core.memory.MemoryHandle;
import dev.muster.core.memory.Segments;
import dev.muster.core.plan.RankFacts;
import dev.muster.core.support.Owner;
import dev.muster.core.support.Retry;
import dev.muster.platform.Platform;
import dev.muster.platform.Sockets;
import dev.muster.platform.Storage;
import java.util.Optional;

/**
 * Host memory that never has a name: private, a memfd, or a file on hugetlbfs.
 *
 * @param byAddress whether peers are threads, which use the owner's mapping
 */
record UnnamedBacking(
    Platform platform, boolean byAddress, boolean huge, Optional<String> directory)
    implements Backing {
  @Override
  public boolean needsExport(RankFacts peer) {
    return !byAddress;
  }

  @Override
  public MemoryHandle create(long bytes, boolean export, Owner owner, Owner descriptors) {
    int file =
        huge
            ? hugeFile(bytes, descriptors)
            : byAddress ? Sockets.NONE : Segments.create(platform, bytes, descriptors);
    long address =
        file == Sockets.NONE
            ? Segments.mapPrivate(platform, bytes, owner)
            : Segments.map(platform, file, bytes, owner);
    return new MemoryHandle(address, address, bytes, Optional.empty(), file, "");
  }

  @Override
  public long open(MemoryHandle handle, RankFacts peer, Owner owner) {
    return byAddress
        ? handle.address()
        : Segments.map(platform, handle.descriptor(), handle.bytes(), owner);
  }

  private int hugeFile(long bytes, Owner owner) {
    Storage storage = platform.storage();
    int file =
        Retry.get(
            () ->
                directory.isPresent()
                    ? storage.open(directory.get(), Storage.Open.UNNAMED)
                    : storage.createHuge("muster"));
    owner.push(() -> platform.descriptors().close(file));
    Retry.run(() -> storage.reserve(file, bytes));
    return file;
  }
}

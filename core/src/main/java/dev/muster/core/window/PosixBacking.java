package dev.muster.core.window;

import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.core.link.RankResources;
import dev.muster.core.memory.Backing;
import dev.muster.core.memory.MemoryHandle;
import dev.muster.core.memory.Segments;
import dev.muster.core.plan.RankFacts;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Owner;
import dev.muster.core.support.Retry;
import dev.muster.platform.Errno;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Sockets;
import dev.muster.platform.Storage;
import java.util.HexFormat;
import java.util.Optional;

/** Files in {@code /dev/shm}, named by the window's token until all ranks have mapped them. */
record PosixBacking(RankResources resources, long token) implements Backing {
  static String path(long token, int index) {
    return ShmNames.WINDOW + HexFormat.of().toHexDigits(token) + "-" + index;
  }

  /** Opens a name that another rank has made. */
  static int openExisting(Platform platform, String path, Owner owner) {
    try {
      int file = Retry.get(() -> platform.storage().open(path, Storage.Open.EXISTING));
      owner.push(() -> platform.descriptors().close(file));
      return file;
    } catch (PlatformException e) {
      throw e.is(Errno.ENOENT)
          ? Failures.explained(
              e, Result.SYSTEM_ERROR, "this rank does not see " + path, ShmNames.SHARE_IT)
          : e;
    }
  }

  @Override
  public boolean needsExport(RankFacts peer) {
    return true;
  }

  @Override
  public MemoryHandle create(long bytes, boolean export, Owner owner, Owner descriptors) {
    Platform platform = resources.context().platform();
    int file =
        new ShmNames(resources).create(path(token, resources.context().localRank()), descriptors);
    Retry.run(() -> platform.storage().reserve(file, bytes));
    long address = Segments.map(platform, file, bytes, owner);
    return new MemoryHandle(address, address, bytes, Optional.empty(), Sockets.NONE, "");
  }

  @Override
  public long open(MemoryHandle handle, RankFacts peer, Owner owner) {
    Platform platform = resources.context().platform();
    try (Owner.Part briefly = owner.part()) {
      return Segments.map(
          platform,
          openExisting(platform, path(token, peer.localRank()), briefly.owner()),
          handle.bytes(),
          owner);
    } catch (MusterException e) {
      throw ShmNames.unlessOwnerFailed(resources, e);
    }
  }
}

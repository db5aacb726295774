package dev.muster.core.window;

import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.core.link.Holdings;
import dev.muster.core.memory.Backing;
import dev.muster.core.memory.Offer;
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
record PosixBacking(Holdings holdings, long token) implements Backing {
  static String path(long token, int index) {
    return Leftovers.WINDOW + HexFormat.of().toHexDigits(token) + "-" + index;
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
              e, Result.SYSTEM_ERROR, "this rank does not see " + path, Leftovers.SHARE_IT)
          : e;
    }
  }

  @Override
  public boolean needsExport(RankFacts peer) {
    return true;
  }

  @Override
  public Offer create(long bytes, boolean export, Owner owner, Owner offered) {
    Platform platform = holdings.job().platform();
    int file = new Leftovers(holdings).create(path(token, holdings.job().rank()), offered);
    Retry.run(() -> platform.storage().reserve(file, bytes));
    long address = Segments.map(platform, file, bytes, owner);
    return new Offer(address, address, bytes, Optional.empty(), Sockets.NONE, "");
  }

  @Override
  public long open(Offer offer, RankFacts peer, Owner owner) {
    Platform platform = holdings.job().platform();
    try (Owner.Part briefly = owner.part()) {
      return Segments.map(
          platform,
          openExisting(platform, path(token, peer.rank()), briefly.owner()),
          offer.bytes(),
          owner);
    } catch (MusterException e) {
      throw Leftovers.unlessOwnerFailed(holdings, e);
    }
  }
}

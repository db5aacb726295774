package dev.muster.core.window;

import dev.muster.Result;
import dev.muster.core.device.StillPinned;
import dev.muster.core.link.RankResources;
import dev.muster.core.memory.Backing;
import dev.muster.core.memory.MemoryHandle;
import dev.muster.core.plan.RankFacts;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Owner;
import dev.muster.platform.Errno;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Sockets;
import dev.muster.platform.SystemV;
import java.util.HexFormat;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * System V segments, removed once all ranks have attached them. Until then each has an empty file
 * in {@code /dev/shm}, by which a later job can tell that its maker has died.
 */
record SystemVBacking(RankResources resources, long token, boolean huge) implements Backing {
  /** Muster makes, and removes, only keys that start with this byte. */
  private static final int OWN_KEYS = 0xd7000000;

  private static final int KEY_MASK = 0xffffff;
  private static final Pattern MARKER = Pattern.compile(ShmNames.SYSTEM_V + "(d7[0-9a-f]{6})");

  static String marker(long token, int index) {
    return ShmNames.SYSTEM_V + HexFormat.of().toHexDigits(key(token, index));
  }

  /** Removes the segment that a path marks, if it marks one that is still there. */
  static void removeMarked(SystemV systemV, String path) {
    Matcher marker = MARKER.matcher(path);
    try {
      if (marker.matches()) {
        systemV.remove(systemV.find(HexFormat.fromHexDigits(marker.group(1))));
      }
    } catch (PlatformException e) {
      if (!e.is(Errno.ENOENT)) {
        throw e;
      }
    }
  }

  @Override
  public boolean needsExport(RankFacts peer) {
    return true;
  }

  @Override
  public MemoryHandle create(long bytes, boolean export, Owner owner, Owner descriptors) {
    int index = resources.context().localRank();
    try {
      var _ = new ShmNames(resources).create(marker(token, index), descriptors);
    } catch (PlatformException e) {
      resources
          .context()
          .log()
          .info("a kill just now would leave a System V segment: " + e.getMessage());
    }
    int id = systemV().create(key(token, index), bytes, huge);
    descriptors.push(() -> systemV().remove(id));
    long address = attach(id, owner);
    return new MemoryHandle(address, address, bytes, Optional.empty(), Sockets.NONE, "");
  }

  @Override
  public long open(MemoryHandle handle, RankFacts peer, Owner owner) {
    try {
      // By key, since in another IPC namespace the same id is some other segment.
      return attach(systemV().find(key(token, peer.localRank())), owner);
    } catch (PlatformException e) {
      throw e.is(Errno.ENOENT) || e.is(Errno.EINVAL)
          ? ShmNames.unlessOwnerFailed(
              resources,
              Failures.explained(
                  e,
                  Result.SYSTEM_ERROR,
                  "this rank does not see the segment of rank " + peer.rank(),
                  "Run the ranks in one IPC namespace (docker run --ipc=host), or choose MEMFD."))
          : e;
    }
  }

  private long attach(int id, Owner owner) {
    long address = systemV().attach(id);
    owner.push(
        () -> {
          if (!StillPinned.of(resources.context().platform()).contains(address)) {
            systemV().detach(address);
          }
        });
    return address;
  }

  private SystemV systemV() {
    return resources.context().platform().systemV();
  }

  private static int key(long token, int index) {
    return OWN_KEYS | ((int) (token + index) & KEY_MASK);
  }
}

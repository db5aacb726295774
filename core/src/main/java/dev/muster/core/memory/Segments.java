package dev.muster.core.memory;

import dev.muster.Result;
import dev.muster.core.device.StillPinned;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Owner;
import dev.muster.core.support.Remedies;
import dev.muster.core.support.Retry;
import dev.muster.platform.Errno;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Storage;

/** Host memory that processes share by descriptor. It never has a name, so none can be left. */
public final class Segments {
  private static final String SHM = "/dev/shm";

  private Segments() {}

  /** A file whose pages are all reserved, so that touching one can never be a bus error. */
  public static int create(Platform platform, long bytes, Owner owner) {
    Storage storage = platform.storage();
    int descriptor;
    boolean inShm = false;
    try {
      descriptor = storage.createAnonymous("muster");
    } catch (PlatformException e) {
      if (!e.is(Errno.ENOSYS) && !e.is(Errno.EPERM) && !e.is(Errno.EACCES)) {
        throw e;
      }
      descriptor = Retry.get(() -> storage.open(SHM, Storage.Open.UNNAMED));
      inShm = true;
    }
    int segment = descriptor;
    owner.push(() -> platform.descriptors().close(segment));
    try {
      Retry.run(() -> storage.reserve(segment, bytes));
    } catch (PlatformException e) {
      throw inShm && e.is(Errno.ENOSPC)
          ? Failures.explained(
              e,
              Result.SYSTEM_ERROR,
              bytes
                  + " bytes are needed in "
                  + SHM
                  + " and "
                  + storage.space(SHM).free()
                  + " are free",
              "Enlarge it (docker run --shm-size=1g), or allow memfd_create, which needs no room there.")
          : Failures.explained(
              e, Result.SYSTEM_ERROR, bytes + " bytes of shared memory are needed", Remedies.of(e));
    }
    return segment;
  }

  public static long map(Platform platform, int segment, long bytes, Owner owner) {
    return mapped(platform, platform.memory().mapShared(segment, bytes), bytes, owner);
  }

  /** Memory for this process alone. */
  public static long mapPrivate(Platform platform, long bytes, Owner owner) {
    return mapped(platform, platform.memory().mapAnonymous(bytes), bytes, owner);
  }

  private static long mapped(Platform platform, long address, long bytes, Owner owner) {
    owner.push(
        () -> {
          if (!StillPinned.of(platform).contains(address)) {
            platform.memory().unmap(address, bytes);
          }
        });
    return address;
  }
}

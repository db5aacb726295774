package dev.muster.core.window;

import dev.muster.MusterException;
import dev.muster.core.context.JoinContext;
import dev.muster.core.link.RankResources;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Interrupts;
import dev.muster.core.support.Owner;
import dev.muster.core.support.Retry;
import dev.muster.core.support.WaitStrategy;
import dev.muster.platform.Errno;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Storage;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/**
 * Muster's names in {@code /dev/shm}, and the removal of those that killed processes have left.
 *
 * <p>A name's maker keeps its file locked, and the kernel unlocks it when the maker dies. So a lock
 * that can be taken proves the death, in any pid namespace. The directory's own lock covers the
 * moment between making a file and locking it.
 */
public record ShmNames(RankResources resources) {
  static final String SHM = "/dev/shm";
  static final String WINDOW = SHM + "/muster-window-";
  static final String OBJECT = SHM + "/muster-object-";
  static final String SYSTEM_V = SHM + "/muster-sysv-";
  static final String SHARE_IT =
      "Give the ranks one /dev/shm (docker run --ipc=host), or use a MEMFD window.";

  /** How long a lock is waited for. Nothing that Muster does under one takes nearly as long. */
  private static final Duration LOCK_TIME = Duration.ofSeconds(1);

  /** Removes the names of the dead, as far as that can be done at once. It never fails. */
  public void sweep() {
    try {
      var _ =
          remove(
              storage().list(SHM).stream()
                  .map(name -> SHM + "/" + name)
                  .filter(
                      path ->
                          path.startsWith(WINDOW)
                              || path.startsWith(OBJECT)
                              || path.startsWith(SYSTEM_V))
                  .toList());
    } catch (PlatformException e) {
      resources
          .context()
          .log()
          .info("cannot look for what killed jobs have left: " + e.getMessage());
    }
  }

  /**
   * Has these names swept as the rank leaves, should a peer be killed while it holds one.
   *
   * @return calls that off
   */
  Runnable watch(List<String> paths) {
    List<String> watched = new ArrayList<>(paths);
    Owner.Part part = resources.exports().part();
    // A dying process keeps its locks until its memory has been freed.
    part.owner()
        .push(
            () -> {
              var _ =
                  Interrupts.deferred(
                      () ->
                          WaitStrategy.poll(
                              platform().tasks(),
                              () -> remove(watched),
                              resources.context().after(LOCK_TIME)));
            });
    return () -> {
      watched.clear();
      part.close();
    };
  }

  /** Makes a name, in place of one of the dead, and keeps it until {@code owner} unwinds. */
  int create(String path, Owner owner) {
    try (Owner.Part briefly = owner.part()) {
      int directory = open(SHM, Storage.Open.DIRECTORY, briefly.owner());
      Deadline deadline = resources.context().after(LOCK_TIME);
      // Anyone can lock the directory, and must not be able to stop a job that way.
      resources.waits().until(() -> storage().tryLock(directory) || deadline.hasPassed());
      if (storage().tryLock(directory)) {
        var _ = removeIfDead(path);
      }
      int file = open(path, Storage.Open.CREATE_NEW, owner);
      owner.push(() -> unlink(path));
      var _ = storage().tryLock(file);
      return file;
    }
  }

  /** A name goes when its maker fails, so the news of that gets a moment to arrive. */
  static MusterException unlessOwnerFailed(RankResources resources, MusterException missing) {
    resources.waits().forFailure(JoinContext.ANSWER_TIME);
    return missing;
  }

  /** Whether none of the names is left. */
  private boolean remove(List<String> paths) {
    if (paths.isEmpty()) {
      return true;
    }
    Owner briefly = new Owner();
    try {
      return storage().tryLock(open(SHM, Storage.Open.DIRECTORY, briefly))
          && paths.stream().filter(path -> !removeIfDead(path)).toList().isEmpty();
    } catch (PlatformException e) {
      return false;
    } finally {
      briefly.unwind(resources.context().log()::warn);
    }
  }

  /** Whether the name is gone. The caller has locked the directory. */
  private boolean removeIfDead(String path) {
    Owner briefly = new Owner();
    try {
      if (!storage().tryLock(open(path, Storage.Open.EXISTING, briefly))) {
        return false;
      }
      SystemVBacking.removeMarked(platform().systemV(), path);
      unlink(path);
      resources.context().log().info("removed " + path + ", whose maker has died");
      return true;
    } catch (PlatformException e) {
      return e.is(Errno.ENOENT);
    } finally {
      briefly.unwind(resources.context().log()::warn);
    }
  }

  private int open(String path, Storage.Open how, Owner owner) {
    int descriptor = Retry.get(() -> storage().open(path, how));
    owner.push(() -> platform().descriptors().close(descriptor));
    return descriptor;
  }

  private void unlink(String path) {
    try {
      storage().unlink(path);
    } catch (PlatformException e) {
      if (!e.is(Errno.ENOENT)) {
        throw e;
      }
    }
  }

  private Storage storage() {
    return platform().storage();
  }

  private Platform platform() {
    return resources.context().platform();
  }
}

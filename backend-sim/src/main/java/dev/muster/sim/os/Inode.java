package dev.muster.sim.os;

import dev.muster.sim.Violation;
import dev.muster.sim.memory.BadAccess;
import dev.muster.sim.memory.Pages;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/** A file, a directory or a socket's name. As on tmpfs, a page takes room when first touched. */
final class Inode extends Pages {
  private final Volume volume;
  private final BitSet backed = new BitSet();
  private int references;
  private @Nullable UnixSocket socket;
  private @Nullable OpenFile lockedBy;

  Inode(Volume volume) {
    super(0, true);
    this.volume = volume;
  }

  void becomeSocket(UnixSocket bound) {
    socket = bound;
  }

  @Nullable UnixSocket socket() {
    return socket;
  }

  boolean tryLock(OpenFile file) {
    if (lockedBy == null) {
      lockedBy = file;
    }
    return file.equals(lockedBy);
  }

  void unlock(OpenFile file) {
    if (file.equals(lockedBy)) {
      lockedBy = null;
    }
  }

  long pageBytes() {
    return volume.pageBytes();
  }

  boolean isHuge() {
    return pageBytes() > PAGE;
  }

  void retain() {
    references++;
  }

  void release() {
    if (--references == 0) {
      dropPagesFrom(0);
      discard();
    }
  }

  /** Gives a range its pages: all of them, or none if they do not fit. */
  boolean back(long offset, long bytes) {
    if (bytes > volume.capacity()) {
      return false;
    }
    int first = page(offset & -pageBytes());
    int end = page(roundUp(offset + bytes, pageBytes()));
    if (backed.nextClearBit(first) >= end) {
      return true;
    }
    boolean fits = volume.take((long) PAGE * (end - first - backed.get(first, end).cardinality()));
    if (fits) {
      backed.set(first, end);
    }
    return fits;
  }

  @Override
  public void resize(long bytes) {
    super.resize(bytes);
    dropPagesFrom(page(roundUp(bytes, pageBytes())));
  }

  @Override
  public void touch(long offset, long bytes) {
    if (offset + bytes > roundUp(size(), PAGE)) {
      throw busError(offset + bytes - 1, "which has only " + size() + " bytes");
    }
    if (!back(offset, bytes)) {
      throw busError(offset, "for which " + volume.name() + " has no room");
    }
  }

  private void dropPagesFrom(int first) {
    int end = Math.max(first, backed.length());
    volume.give((long) PAGE * backed.get(first, end).cardinality());
    backed.clear(first, end);
  }

  private static int page(long offset) {
    return (int) Math.min(offset / PAGE, Integer.MAX_VALUE);
  }

  private static BadAccess busError(long offset, String why) {
    return new BadAccess(Violation.Kind.BUS_ERROR, "byte " + offset + " of a mapped file, " + why);
  }
}

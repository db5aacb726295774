package dev.muster.platform;

import static dev.muster.platform.Errno.EACCES;
import static dev.muster.platform.Errno.EINTR;
import static dev.muster.platform.Errno.EIO;
import static dev.muster.platform.Errno.EMFILE;
import static dev.muster.platform.Errno.ENOLCK;
import static dev.muster.platform.Errno.ENOMEM;
import static dev.muster.platform.Errno.ENOSPC;
import static dev.muster.platform.Errno.ENOSYS;

import dev.muster.Internal;
import java.util.List;
import java.util.Optional;

/** Files, named or not. Those that are created have mode 0600. */
public interface Storage {
  /** How to open a path. */
  enum Open {
    /** An existing file, to read and write. */
    EXISTING,
    /** A file that must not exist yet. Its name stays until {@link #unlink}. */
    CREATE_NEW,
    /** A new file with no name, on the file system of this directory. */
    UNNAMED,
    /** A directory, to lock. */
    DIRECTORY
  }

  /** The size of a file system and what is free of it, in bytes. */
  record Space(long total, long free) {
    /** It may gain components. */
    @Internal
    public Space {}
  }

  /** Makes an empty file in memory that no file system counts. The label is for {@code /proc}. */
  @Call(
      value = "memfd_create",
      os = {EMFILE, ENOMEM, ENOSYS})
  @Acquires(Resource.DESCRIPTOR)
  int createAnonymous(String label);

  /** As {@link #createAnonymous}, from the pool of huge pages. Use only whole ones. */
  @Call(
      value = "memfd_create",
      os = {EMFILE, ENOMEM, ENOSYS})
  @Acquires(Resource.DESCRIPTOR)
  int createHuge(String label);

  /** Opens a path. POSIX shared memory is the files of {@code /dev/shm}. */
  @Call(
      value = "open",
      os = {EMFILE, EACCES, EINTR})
  @Acquires(Resource.DESCRIPTOR)
  int open(String path, Open how);

  /** Removes a name. */
  @Call(value = "unlink", os = EIO)
  @Releases(Resource.NAME)
  void unlink(String path);

  /** Sets a file's size without reserving pages for it. */
  @Call(
      value = "ftruncate",
      os = {EINTR, EIO})
  void resize(int descriptor, long bytes);

  /** Grows a file to at least this size and reserves its pages. */
  @Call(
      value = "fallocate",
      os = {ENOSPC, EINTR})
  void reserve(int descriptor, long bytes);

  /** A file's size. */
  @Call("lseek")
  long size(int descriptor);

  /** Takes the file's exclusive advisory lock, if it is free. Closing the descriptor frees it. */
  @Call(value = "flock", os = ENOLCK)
  boolean tryLock(int descriptor);

  /** The room on the file system that holds a path. */
  @Call(value = "statvfs", os = EIO)
  Space space(String path);

  /** The names in a directory, sorted. */
  @Call(
      value = "readdir",
      os = {EMFILE, EACCES})
  List<String> list(String directory);

  /** The first MiB of a file, as UTF-8, or nothing if there is no such file. */
  @Call(
      value = "read",
      os = {EMFILE, EACCES})
  Optional<String> readText(String path);

  /** Where a symbolic link points, or nothing if there is no such link. */
  @Call(value = "readlink", os = EACCES)
  Optional<String> readLink(String path);
}

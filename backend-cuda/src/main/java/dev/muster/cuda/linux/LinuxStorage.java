package dev.muster.cuda.linux;

import static dev.muster.cuda.linux.LinuxAbi.DIRENT_LENGTH;
import static dev.muster.cuda.linux.LinuxAbi.DIRENT_NAME;
import static dev.muster.cuda.linux.LinuxAbi.LOCK_EX;
import static dev.muster.cuda.linux.LinuxAbi.LOCK_NB;
import static dev.muster.cuda.linux.LinuxAbi.MFD_CLOEXEC;
import static dev.muster.cuda.linux.LinuxAbi.MFD_HUGETLB;
import static dev.muster.cuda.linux.LinuxAbi.OWNER_ONLY;
import static dev.muster.cuda.linux.LinuxAbi.O_CLOEXEC;
import static dev.muster.cuda.linux.LinuxAbi.O_CREAT;
import static dev.muster.cuda.linux.LinuxAbi.O_EXCL;
import static dev.muster.cuda.linux.LinuxAbi.O_NONBLOCK;
import static dev.muster.cuda.linux.LinuxAbi.O_RDONLY;
import static dev.muster.cuda.linux.LinuxAbi.O_RDWR;
import static dev.muster.cuda.linux.LinuxAbi.PATH_MAX;
import static dev.muster.cuda.linux.LinuxAbi.SEEK_END;
import static dev.muster.cuda.linux.LinuxAbi.STATVFS_AVAILABLE;
import static dev.muster.cuda.linux.LinuxAbi.STATVFS_BLOCKS;
import static dev.muster.cuda.linux.LinuxAbi.STATVFS_BLOCK_BYTES;
import static dev.muster.cuda.linux.LinuxAbi.STATVFS_BYTES;

import dev.muster.cuda.ffi.Architecture;
import dev.muster.cuda.ffi.Frame;
import dev.muster.platform.Errno;
import dev.muster.platform.Storage;
import java.io.ByteArrayOutputStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Files. They are read through libc, not the JDK, so that a failure has its real number. */
public final class LinuxStorage implements Storage {
  private static final int MOST_TEXT_BYTES = 1024 * 1024;
  private static final int CHUNK_BYTES = 8 * 1024;

  @Override
  public int createAnonymous(String label) {
    return createInMemory(label, MFD_CLOEXEC);
  }

  @Override
  public int createHuge(String label) {
    return createInMemory(label, MFD_CLOEXEC | MFD_HUGETLB);
  }

  private static int createInMemory(String label, int flags) {
    try (Frame frame = Frame.openFor(label)) {
      return Libc.MEMFD_CREATE.call(withText(frame, Libc.MEMFD_CREATE, label).with(flags));
    }
  }

  @Override
  public int open(String path, Open how) {
    int flags =
        switch (how) {
          case EXISTING -> O_RDWR;
          case CREATE_NEW -> O_RDWR | O_CREAT | O_EXCL;
          case UNNAMED -> O_RDWR | Architecture.CURRENT.openUnnamed;
          case DIRECTORY -> O_RDONLY | Architecture.CURRENT.openDirectory;
        };
    try (Frame frame = Frame.openFor(path)) {
      return Libc.OPEN.call(toOpen(frame, path, flags));
    }
  }

  @Override
  public void unlink(String path) {
    try (Frame frame = Frame.openFor(path)) {
      Libc.UNLINK.call(withText(frame, Libc.UNLINK, path));
    }
  }

  @Override
  public void resize(int descriptor, long bytes) {
    Libc.FTRUNCATE.run(descriptor, bytes);
  }

  @Override
  public void reserve(int descriptor, long bytes) {
    Libc.FALLOCATE.run(descriptor, 0, 0, bytes);
  }

  @Override
  public long size(int descriptor) {
    return Libc.LSEEK.runLong(descriptor, 0, SEEK_END);
  }

  @Override
  public boolean tryLock(int descriptor) {
    try (Frame frame = Frame.open()) {
      if (Libc.FLOCK.attempt(frame.with(descriptor).with(LOCK_EX | LOCK_NB)) == 0) {
        return true;
      }
      if (frame.errno() != Errno.EAGAIN.code()) {
        throw Libc.FLOCK.failure(frame.errno());
      }
      return false;
    }
  }

  @Override
  public Space space(String path) {
    try (Frame frame = Frame.openFor(path)) {
      long facts = frame.struct(STATVFS_BYTES);
      Libc.STATVFS.call(withText(frame, Libc.STATVFS, path).with(facts));
      long block = frame.getLong(facts + STATVFS_BLOCK_BYTES);
      return new Space(
          block * frame.getLong(facts + STATVFS_BLOCKS),
          block * frame.getLong(facts + STATVFS_AVAILABLE));
    }
  }

  @Override
  public List<String> list(String directory) {
    try (Frame frame = Frame.open(3L * directory.length() + CHUNK_BYTES)) {
      int flags = O_RDONLY | Architecture.CURRENT.openDirectory;
      int descriptor = Libc.OPEN.attempt(toOpen(frame, directory, flags));
      if (descriptor < 0) {
        throw Libc.failure("readdir", frame.errno());
      }
      try {
        return names(frame, descriptor);
      } finally {
        Libc.CLOSE.attempt(frame.with(descriptor));
      }
    }
  }

  /** By the system call, since readdir gives one answer for both the end and an error. */
  private static List<String> names(Frame frame, int descriptor) {
    List<String> names = new ArrayList<>();
    long chunk = frame.buffer(CHUNK_BYTES);
    while (true) {
      frame.withAll(Architecture.CURRENT.getdents, descriptor, chunk, CHUNK_BYTES);
      int filled = Libc.SYSCALL.attempt(frame);
      if (filled < 0) {
        throw Libc.failure("readdir", frame.errno());
      }
      if (filled == 0) {
        names.sort(null);
        return List.copyOf(names);
      }
      for (long at = chunk; at < chunk + filled; at += frame.getShort(at + DIRENT_LENGTH)) {
        String name = frame.getString(at + DIRENT_NAME, PATH_MAX);
        if (!name.equals(".") && !name.equals("..")) {
          names.add(name);
        }
      }
    }
  }

  @Override
  public Optional<String> readText(String path) {
    try (Frame frame = Frame.open(3L * path.length() + CHUNK_BYTES)) {
      // Without O_NONBLOCK, a pipe at this path would wait for a writer for ever.
      int descriptor = Libc.OPEN.attempt(toOpen(frame, path, O_RDONLY | O_NONBLOCK));
      if (descriptor < 0) {
        return ifMissing(Libc.READ, frame.errno());
      }
      try {
        return Optional.of(text(frame, descriptor));
      } finally {
        Libc.CLOSE.attempt(frame.with(descriptor));
      }
    }
  }

  private static String text(Frame frame, int descriptor) {
    ByteArrayOutputStream text = new ByteArrayOutputStream();
    long chunk = frame.buffer(CHUNK_BYTES);
    while (text.size() < MOST_TEXT_BYTES) {
      int wanted = Math.min(CHUNK_BYTES, MOST_TEXT_BYTES - text.size());
      int count = Libc.READ.attempt(frame.withAll(descriptor, chunk, wanted));
      if (count == 0) {
        break;
      } else if (count > 0) {
        text.writeBytes(frame.getBytes(chunk, count));
      } else if (frame.errno() != Errno.EINTR.code()) {
        throw Libc.READ.failure(frame.errno());
      }
    }
    return text.toString(StandardCharsets.UTF_8);
  }

  @Override
  public Optional<String> readLink(String path) {
    try (Frame frame = Frame.open(3L * path.length() + PATH_MAX)) {
      long target = frame.buffer(PATH_MAX);
      int length =
          Libc.READLINK.attempt(withText(frame, Libc.READLINK, path).with(target).with(PATH_MAX));
      if (length >= 0) {
        return Optional.of(frame.getString(target, length));
      }
      boolean notALink = frame.errno() == Errno.EINVAL.code();
      return notALink ? Optional.empty() : ifMissing(Libc.READLINK, frame.errno());
    }
  }

  private static Optional<String> ifMissing(Libc function, int errno) {
    if (errno != Errno.ENOENT.code() && errno != Errno.ENOTDIR.code()) {
      throw function.failure(errno);
    }
    return Optional.empty();
  }

  private static Frame toOpen(Frame frame, String path, int flags) {
    return withText(frame, Libc.OPEN, path).with(flags | O_CLOEXEC).with(OWNER_ONLY);
  }

  private static Frame withText(Frame frame, Libc function, String text) {
    return frame.with(frame.string(CStrings.checked(function, text)));
  }
}

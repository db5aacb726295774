package dev.muster.sim.os;

import dev.muster.platform.Errno;
import dev.muster.platform.Storage;
import dev.muster.sim.memory.Pages;
import dev.muster.sim.process.Client;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Files, named or not. */
final class SimStorage implements Storage {
  private static final int MOST_LABEL_BYTES = 249;
  private static final int MOST_TEXT_BYTES = 1 << 20;

  private final Client client;
  private final DescriptorTable table;
  private final Mounts mounts;
  private final SystemFiles system;
  private final @Nullable Linux anonymous;

  /** {@code anonymous} has the memory for {@code memfd_create}, or is null if that is refused. */
  SimStorage(
      Client client,
      DescriptorTable table,
      Mounts mounts,
      SystemFiles system,
      @Nullable Linux anonymous) {
    this.client = client;
    this.table = table;
    this.mounts = mounts;
    this.system = system;
    this.anonymous = anonymous;
  }

  @Override
  public int createAnonymous(String label) {
    return createIn(Linux::memory, label);
  }

  @Override
  public int createHuge(String label) {
    return createIn(Linux::hugePages, label);
  }

  private int createIn(Function<Linux, Volume> pool, String label) {
    client.act("memfd_create");
    Volume volume = pool.apply(client.found(anonymous, Errno.ENOSYS));
    client.require(label.getBytes(StandardCharsets.UTF_8).length <= MOST_LABEL_BYTES, Errno.EINVAL);
    table.requireRoom(1);
    return table.install(new FileHandle(new Inode(volume), "memfd:" + label, false));
  }

  @Override
  public int open(String given, Open how) {
    client.act("open");
    table.requireRoom(1);
    String path = mounts.resolve(given);
    Inode inode =
        switch (how) {
          case EXISTING -> existing(path);
          case CREATE_NEW -> {
            client.require(!mounts.exists(path), Errno.EEXIST);
            yield mounts.create(path);
          }
          case UNNAMED -> {
            mounts.requireWritable(path);
            yield new Inode(mounts.volume(path));
          }
          case DIRECTORY -> {
            requireDirectory(path);
            yield mounts.volume(path).directory(path);
          }
        };
    client.require(inode.socket() == null, Errno.ENXIO);
    String label = how == Open.UNNAMED ? "unnamed file in " + path : path;
    return table.install(new FileHandle(inode, label, how == Open.DIRECTORY));
  }

  @Override
  public void unlink(String given) {
    client.act("unlink");
    String path = mounts.resolve(given);
    existing(path);
    mounts.volume(path).unlink(path);
  }

  @Override
  public void resize(int descriptor, long bytes) {
    client.act("ftruncate");
    client.require(bytes >= 0, Errno.EINVAL);
    FileHandle file = table.get(descriptor, FileHandle.class, Errno.EINVAL);
    client.require(!file.isDirectory(), Errno.EINVAL);
    client.require(bytes <= Long.MAX_VALUE - Pages.PAGE, Errno.EFBIG);
    client.require(!file.inode().isHuge() || bytes % file.inode().pageBytes() == 0, Errno.EINVAL);
    file.inode().resize(bytes);
  }

  @Override
  public void reserve(int descriptor, long bytes) {
    client.act("fallocate");
    table.get(descriptor);
    client.require(bytes > 0, Errno.EINVAL);
    FileHandle file = table.get(descriptor, FileHandle.class, Errno.ENODEV);
    client.require(!file.isDirectory(), Errno.EBADF);
    client.require(file.inode().back(0, bytes), Errno.ENOSPC);
    if (bytes > file.inode().size()) {
      file.inode().resize(bytes);
    }
  }

  @Override
  public long size(int descriptor) {
    client.ask("lseek", descriptor);
    return SimDescriptors.isEventFd(table.get(descriptor))
        ? 0
        : table.get(descriptor, FileHandle.class, Errno.ESPIPE).inode().size();
  }

  @Override
  public boolean tryLock(int descriptor) {
    client.ask("flock", descriptor);
    return !(table.get(descriptor) instanceof FileHandle file) || file.inode().tryLock(file);
  }

  @Override
  public Space space(String given) {
    String path = look("statvfs", given);
    client.require(mounts.exists(path), Errno.ENOENT);
    return mounts.volume(path).space();
  }

  @Override
  public List<String> list(String given) {
    String path = look("readdir", given);
    table.requireRoom(1);
    requireDirectory(path);
    return mounts.list(path);
  }

  @Override
  public Optional<String> readText(String given) {
    client.ask("read", given.hashCode());
    table.requireRoom(1);
    if (leadsNowhere(given)) {
      return Optional.empty();
    }
    String path = mounts.resolve(given);
    Inode inode = mounts.volume(path).find(path);
    if (inode == null) {
      Optional<String> text = system.text(path);
      client.require(text.isPresent() || !mounts.isDirectory(path), Errno.EISDIR);
      return text.map(whole -> whole.substring(0, Math.min(whole.length(), MOST_TEXT_BYTES)));
    }
    client.require(inode.socket() == null, Errno.ENXIO);
    byte[] bytes = new byte[(int) Math.min(inode.size(), MOST_TEXT_BYTES)];
    inode.read(0, MemorySegment.ofArray(bytes));
    return Optional.of(new String(bytes, StandardCharsets.UTF_8));
  }

  @Override
  public Optional<String> readLink(String given) {
    client.ask("readlink", given.hashCode());
    return leadsNowhere(given) ? Optional.empty() : system.link(mounts.resolve(given));
  }

  private boolean leadsNowhere(String given) {
    return given.isEmpty() || mounts.leadsThroughFile(Mounts.normalize(given));
  }

  private String look(String call, String given) {
    client.ask(call, given.hashCode());
    return mounts.resolve(given);
  }

  private Inode existing(String path) {
    Inode inode = mounts.volume(path).find(path);
    if (inode == null) {
      client.require(!mounts.isDirectory(path), Errno.EISDIR);
      throw client.fail(system.exists(path) ? Errno.EACCES : Errno.ENOENT);
    }
    return inode;
  }

  private void requireDirectory(String path) {
    client.require(mounts.exists(path), Errno.ENOENT);
    client.require(mounts.isDirectory(path), Errno.ENOTDIR);
  }
}

package dev.muster.sim.os;

import com.google.common.jimfs.Configuration;
import com.google.common.jimfs.Jimfs;
import dev.muster.platform.Storage;
import dev.muster.sim.Held;
import dev.muster.sim.memory.Pages;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.FileSystem;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A file system. Jimfs holds its names, from the first that is made. Bytes and quota are kept by
 * {@link Inode}, since Jimfs has neither sparse files nor mappings.
 */
final class Volume {
  private record Name(Inode inode, Held origin) {}

  private final String name;
  private final long capacity;
  private final long pageBytes;
  private final Map<String, Name> names = new LinkedHashMap<>();
  private final Map<String, Inode> directories = new HashMap<>();
  private @Nullable FileSystem tree;
  private long used;

  Volume(String name, long capacity) {
    this(name, capacity, Pages.PAGE);
  }

  Volume(String name, long capacity, long pageBytes) {
    this.pageBytes = pageBytes;
    this.name = name;
    this.capacity = capacity & -Pages.PAGE;
  }

  String name() {
    return name;
  }

  long capacity() {
    return capacity;
  }

  long pageBytes() {
    return pageBytes;
  }

  Storage.Space space() {
    return new Storage.Space(capacity, capacity - used);
  }

  boolean take(long bytes) {
    boolean fits = bytes <= capacity - used;
    used += fits ? bytes : 0;
    return fits;
  }

  void give(long bytes) {
    used -= bytes;
  }

  @Nullable Inode find(String path) {
    Name found = names.get(path);
    return found == null ? null : found.inode;
  }

  Inode directory(String path) {
    return directories.computeIfAbsent(path, _ -> new Inode(this));
  }

  Inode create(String path, Held origin) {
    try {
      Files.createDirectories(tree().getPath(Mounts.parent(path)));
      Files.createFile(tree().getPath(path));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    var inode = new Inode(this);
    inode.retain();
    names.put(path, new Name(inode, origin));
    return inode;
  }

  void unlink(String path) {
    try {
      Files.delete(tree().getPath(path));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    Objects.requireNonNull(names.remove(path)).inode.release();
  }

  /** The names that were made in a directory. */
  List<String> list(String directory) {
    if (tree == null || !Files.isDirectory(tree.getPath(directory))) {
      return List.of();
    }
    try (Stream<Path> entries = Files.list(tree.getPath(directory))) {
      return entries.map(entry -> String.valueOf(entry.getFileName())).toList();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  Stream<Held> origins() {
    return names.values().stream().map(Name::origin);
  }

  private FileSystem tree() {
    if (tree == null) {
      tree = Jimfs.newFileSystem(Configuration.unix().toBuilder().setWorkingDirectory("/").build());
    }
    return tree;
  }
}

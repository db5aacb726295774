package dev.muster.sim.os;

import dev.muster.platform.Errno;
import dev.muster.platform.Resource;
import dev.muster.sim.machine.Container;
import dev.muster.sim.process.Client;
import java.nio.charset.StandardCharsets;
import java.util.ArrayDeque;
import java.util.List;
import java.util.TreeSet;
import java.util.stream.Stream;

/** The tree of files as one process sees it. Its working directory is the root. */
final class Mounts {
  static final String SHM = "/dev/shm";
  static final String HUGE = "/dev/hugepages";
  private static final int MOST_NAME_BYTES = 255;
  private static final int MOST_PATH_BYTES = 4095;

  private final Client client;
  private final Linux linux;
  private final Container container;
  private final SystemFiles system;

  Mounts(Client client, Linux linux, Container container, SystemFiles system) {
    this.client = client;
    this.linux = linux;
    this.container = container;
    this.system = system;
  }

  static String parent(String path) {
    return path.substring(0, Math.max(1, path.lastIndexOf('/')));
  }

  static boolean isWithin(String path, String directory) {
    return path.startsWith(directory)
        && (directory.length() == 1
            || path.length() == directory.length()
            || path.charAt(directory.length()) == '/');
  }

  /** An absolute path with no empty, {@code .} or {@code ..} parts. */
  static String normalize(String path) {
    var parts = new ArrayDeque<String>();
    for (String part : path.split("/", -1)) {
      if (part.equals("..")) {
        parts.pollLast();
      } else if (!part.isEmpty() && !part.equals(".")) {
        parts.add(part);
      }
    }
    return "/" + String.join("/", parts);
  }

  /** Checks a path that a caller gave, and normalizes it. */
  String resolve(String given) {
    client.require(!given.isEmpty(), Errno.ENOENT);
    client.require(given.indexOf(0) < 0, Errno.EINVAL);
    client.require(utf8Length(given) <= MOST_PATH_BYTES, Errno.ENAMETOOLONG);
    String path = normalize(given);
    client.require(!leadsThroughFile(path), Errno.ENOTDIR);
    for (String name : path.split("/", -1)) {
      client.require(utf8Length(name) <= MOST_NAME_BYTES, Errno.ENAMETOOLONG);
    }
    return path;
  }

  boolean leadsThroughFile(String path) {
    for (String above = parent(path); above.length() > 1; above = parent(above)) {
      if (volume(above).find(above) != null) {
        return true;
      }
    }
    return false;
  }

  Volume volume(String path) {
    if (linux.hasHugeMount() && isWithin(path, HUGE)) {
      return linux.hugePages();
    }
    Container owner = container;
    for (String shared : container.sharedDirectories()) {
      if (isWithin(path, normalize(shared))) {
        owner = linux.machine().container(Container.HOST);
      }
    }
    return isWithin(path, SHM) ? linux.shm(owner) : linux.root(owner);
  }

  boolean isDirectory(String path) {
    return linux.directories(container).stream().anyMatch(known -> isWithin(known, path))
        || system.isDirectory(path);
  }

  boolean exists(String path) {
    return volume(path).find(path) != null || isDirectory(path) || system.exists(path);
  }

  /** Fails unless files can be made in a directory. */
  void requireWritable(String directory) {
    client.require(exists(directory), Errno.ENOENT);
    client.require(isDirectory(directory), Errno.ENOTDIR);
    client.require(!isWithin(directory, "/proc") && !isWithin(directory, "/sys"), Errno.EACCES);
  }

  /** Makes a name that does not exist. */
  Inode create(String path) {
    requireWritable(parent(path));
    return volume(path).create(path, client.made(Resource.NAME, 0, 0, path));
  }

  List<String> list(String directory) {
    var names = new TreeSet<>(volume(directory).list(directory));
    int start = directory.length() == 1 ? 1 : directory.length() + 1;
    Stream.concat(linux.directories(container).stream(), system.paths())
        .filter(path -> path.length() > start && isWithin(path, directory))
        .forEach(path -> names.add(path.substring(start).split("/", 2)[0]));
    return List.copyOf(names);
  }

  private static int utf8Length(String text) {
    return text.getBytes(StandardCharsets.UTF_8).length;
  }
}

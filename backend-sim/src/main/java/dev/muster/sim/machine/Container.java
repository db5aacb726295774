package dev.muster.sim.machine;

import dev.muster.Internal;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * What surrounds a process. Namespaces and volumes have names: on one host, containers that give
 * the same name share the thing, and {@value #HOST} is the host's own. Each container has its own
 * mount namespace, and its own files outside {@code /dev/shm} and its shared directories.
 *
 * @param name what processes call it by
 * @param hostname its host name, if that is not the host's
 * @param networkNamespace the reach of its abstract sockets
 * @param pidNamespace the scope of its process ids
 * @param ipcNamespace its IPC namespace
 * @param shmVolume what is mounted at {@code /dev/shm}
 * @param shmBytes the size of that volume
 * @param sharedDirectories directories of the host that are mounted in it at the same path
 * @param devices the GPUs that its cgroup allows, as places in {@link Machine#gpus}; if absent, all
 * @param memfdRefused whether {@code memfd_create} fails, as under some seccomp profiles
 */
public record Container(
    String name,
    Optional<String> hostname,
    String networkNamespace,
    String pidNamespace,
    String ipcNamespace,
    String shmVolume,
    long shmBytes,
    List<String> sharedDirectories,
    Optional<List<Integer>> devices,
    boolean memfdRefused) {
  /** The name of the host itself, and of its namespaces and its {@code /dev/shm}. */
  public static final String HOST = "host";

  /** Checks and copies. */
  @Internal
  public Container {
    for (String part : List.of(name, networkNamespace, pidNamespace, ipcNamespace, shmVolume)) {
      Require.that(!part.isBlank(), "a container, namespace or volume needs a name");
    }
    Require.within("the size of /dev/shm", shmBytes, 0, Long.MAX_VALUE);
    sharedDirectories = List.copyOf(sharedDirectories);
    sharedDirectories.forEach(Require::absolute);
    devices = devices.map(allowed -> allowed.stream().distinct().sorted().toList());
  }

  /** No container at all: the host, with 64 GiB of {@code /dev/shm}. */
  public static Container host() {
    return new Container(
        HOST,
        Optional.empty(),
        HOST,
        HOST,
        HOST,
        HOST,
        64L << 30,
        List.of(),
        Optional.empty(),
        false);
  }

  /** What {@code docker run --gpus all} gives: everything its own, and 64 MiB of shared memory. */
  public static Container isolated(String name) {
    return new Container(
        name,
        Optional.of(name),
        name,
        name,
        name,
        name,
        64L << 20,
        List.of(),
        Optional.empty(),
        false);
  }

  /** A copy with this host name. */
  public Container withHostname(String hostname) {
    return edit(draft -> draft.hostname = Optional.of(hostname));
  }

  /** A copy that has the host's name. */
  public Container withoutHostname() {
    return edit(draft -> draft.hostname = Optional.empty());
  }

  /** A copy in this network namespace. */
  public Container withNetworkNamespace(String networkNamespace) {
    return edit(draft -> draft.networkNamespace = networkNamespace);
  }

  /** A copy in this pid namespace. */
  public Container withPidNamespace(String pidNamespace) {
    return edit(draft -> draft.pidNamespace = pidNamespace);
  }

  /** A copy in this IPC namespace. */
  public Container withIpcNamespace(String ipcNamespace) {
    return edit(draft -> draft.ipcNamespace = ipcNamespace);
  }

  /**
   * A copy with this volume at {@code /dev/shm}. Of all that share it, the first gives its size.
   */
  public Container withShmVolume(String shmVolume) {
    return edit(draft -> draft.shmVolume = shmVolume);
  }

  /** A copy whose {@code /dev/shm} has this size. */
  public Container withShmBytes(long shmBytes) {
    return edit(draft -> draft.shmBytes = shmBytes);
  }

  /** A copy that shares these directories with the host. */
  public Container withSharedDirectories(List<String> sharedDirectories) {
    return edit(draft -> draft.sharedDirectories = sharedDirectories);
  }

  /** A copy whose cgroup allows only these GPUs. */
  public Container withDevices(List<Integer> devices) {
    return edit(draft -> draft.devices = Optional.of(devices));
  }

  /** A copy in which {@code memfd_create} is, or is not, refused. */
  public Container withMemfdRefused(boolean memfdRefused) {
    return edit(draft -> draft.memfdRefused = memfdRefused);
  }

  private Container edit(Consumer<Draft> change) {
    Draft draft = new Draft();
    change.accept(draft);
    return new Container(
        draft.name,
        draft.hostname,
        draft.networkNamespace,
        draft.pidNamespace,
        draft.ipcNamespace,
        draft.shmVolume,
        draft.shmBytes,
        draft.sharedDirectories,
        draft.devices,
        draft.memfdRefused);
  }

  private final class Draft {
    String name = Container.this.name;
    Optional<String> hostname = Container.this.hostname;
    String networkNamespace = Container.this.networkNamespace;
    String pidNamespace = Container.this.pidNamespace;
    String ipcNamespace = Container.this.ipcNamespace;
    String shmVolume = Container.this.shmVolume;
    long shmBytes = Container.this.shmBytes;
    List<String> sharedDirectories = Container.this.sharedDirectories;
    Optional<List<Integer>> devices = Container.this.devices;
    boolean memfdRefused = Container.this.memfdRefused;
  }
}

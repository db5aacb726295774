package dev.muster.platform;

import dev.muster.Internal;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** Finds networks other than TCP: NCCL's plugins, and those written in Java. */
@Internal
public interface Plugins {
  /** The oldest version of NCCL's tables that Muster can use. */
  int OLDEST_VERSION = 4;

  /** The newest. */
  int NEWEST_VERSION = 12;

  /**
   * Loads a library from the usual search path, with all of its symbols bound and kept to itself.
   * NCCL's plugins cannot be shut down, so one that has been started stays for the process's life.
   *
   * @throws PlatformException {@link Errno#ENOENT} if there is no such file, and {@link
   *     Errno#ENOEXEC} if it cannot be loaded; either with the loader's words
   */
  @Call(value = "netLoad", os = Errno.ENOEXEC)
  long load(String file);

  /** Unloads a library of which nothing has been started. */
  @Call("netUnload")
  void unload(long library);

  /** A library's {@code ncclNetPlugin_vN}, if it exports that. */
  Optional<NetPlugin> net(long library, int version);

  /** A library's {@code ncclCollNetPlugin_vN}, if it exports that. */
  Optional<CollNetPlugin> collNet(long library, int version);

  /**
   * Makers of the networks that {@link java.util.ServiceLoader} finds. One that is faulty throws.
   */
  List<Supplier<Network>> provided();
}

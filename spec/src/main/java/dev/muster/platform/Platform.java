package dev.muster.platform;

import dev.muster.Internal;

/**
 * One process's view of its machine.
 *
 * <p>Every method of every part is thread-safe. One that stands for a native call throws {@link
 * PlatformException} with the number that the real call gives. Addresses, handles and descriptors
 * mean something only in the process that got them.
 */
public interface Platform {
  /** The CUDA driver: loading, devices, contexts and peer access. */
  Driver driver();

  /** Device memory, its IPC handles, and host memory that a device can reach. */
  DeviceMemory deviceMemory();

  /** The driver's virtual memory management. */
  CuMem cuMem();

  /** Streams. */
  Streams streams();

  /** Events, which order streams and tell the host how far a stream has come. */
  Events events();

  /** Memory that is allocated and freed in stream order. */
  MemoryPools pools();

  /** Modules and launches. */
  Kernels kernels();

  /** NVIDIA's management library. */
  Nvml nvml();

  /** Host memory. */
  Memory memory();

  /** Control words in host memory that others read and write at the same time. */
  Words words();

  /** Locks in shared memory that tell of their holder's death. */
  @Internal
  RobustMutexes robustMutexes();

  /** What can be done with any file descriptor. */
  Descriptors descriptors();

  /** Files, named or not. */
  Storage storage();

  /** System V shared memory. */
  SystemV systemV();

  /** Stream sockets. */
  Sockets sockets();

  /** Networks other than TCP. */
  @Internal
  Plugins plugins();

  /** InfiniBand and RoCE. */
  @Internal
  Verbs verbs();

  /** The process itself. */
  Self self();

  /** Threads, locks and time. */
  Tasks tasks();
}

package dev.muster.cuda;

import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.cuda.driver.Libcuda;
import dev.muster.cuda.ffi.Library;
import dev.muster.cuda.ffi.Requirements;
import dev.muster.cuda.jvm.JvmTasks;
import dev.muster.cuda.jvm.JvmWords;
import dev.muster.cuda.linux.LinuxDescriptors;
import dev.muster.cuda.linux.LinuxMemory;
import dev.muster.cuda.linux.LinuxRobustMutexes;
import dev.muster.cuda.linux.LinuxSelf;
import dev.muster.cuda.linux.LinuxSockets;
import dev.muster.cuda.linux.LinuxStorage;
import dev.muster.cuda.linux.LinuxSystemV;
import dev.muster.cuda.nvml.Libnvml;
import dev.muster.cuda.plugin.NativePlugins;
import dev.muster.cuda.verbs.Libibverbs;
import dev.muster.platform.CuMem;
import dev.muster.platform.Descriptors;
import dev.muster.platform.DeviceMemory;
import dev.muster.platform.Driver;
import dev.muster.platform.Events;
import dev.muster.platform.Kernels;
import dev.muster.platform.Memory;
import dev.muster.platform.MemoryPools;
import dev.muster.platform.Nvml;
import dev.muster.platform.Platform;
import dev.muster.platform.Plugins;
import dev.muster.platform.RobustMutexes;
import dev.muster.platform.Self;
import dev.muster.platform.Sockets;
import dev.muster.platform.Storage;
import dev.muster.platform.Streams;
import dev.muster.platform.SystemV;
import dev.muster.platform.Tasks;
import dev.muster.platform.Verbs;
import dev.muster.platform.Words;
import java.util.Optional;

/** This process on this machine. It holds no resource, so any number may exist. */
final class RealPlatform implements Platform {
  private final Libcuda cuda;
  private final Nvml nvml;
  private final Memory memory = new LinuxMemory();
  private final Words words = new JvmWords();
  private final RobustMutexes robustMutexes = new LinuxRobustMutexes(words);
  private final Descriptors descriptors = new LinuxDescriptors();
  private final Storage storage = new LinuxStorage();
  private final SystemV systemV = new LinuxSystemV();
  private final Sockets sockets = new LinuxSockets();
  private final Plugins plugins = new NativePlugins();
  private final Verbs verbs = new Libibverbs();
  private final Self self;
  private final Tasks tasks = new JvmTasks();

  RealPlatform(Library.Origin libcuda, Library.Origin libnvml) {
    this(libcuda, libnvml, Optional.empty());
  }

  RealPlatform(Library.Origin libcuda, Library.Origin libnvml, Optional<System.Logger> logger) {
    self = new LinuxSelf(logger);
    Optional<String> problem = Requirements.check();
    if (problem.isPresent()) {
      throw new MusterException(
          Result.SYSTEM_ERROR,
          "opening the backend",
          "Muster cannot make native calls here",
          problem.get());
    }
    this.cuda = Libcuda.from(libcuda);
    this.nvml = new Libnvml(libnvml);
  }

  @Override
  public Driver driver() {
    return cuda.driver();
  }

  @Override
  public DeviceMemory deviceMemory() {
    return cuda.deviceMemory();
  }

  @Override
  public CuMem cuMem() {
    return cuda.cuMem();
  }

  @Override
  public Streams streams() {
    return cuda.streams();
  }

  @Override
  public Events events() {
    return cuda.events();
  }

  @Override
  public MemoryPools pools() {
    return cuda.pools();
  }

  @Override
  public Kernels kernels() {
    return cuda.kernels();
  }

  @Override
  public Nvml nvml() {
    return nvml;
  }

  @Override
  public Memory memory() {
    return memory;
  }

  @Override
  public Words words() {
    return words;
  }

  @Override
  public RobustMutexes robustMutexes() {
    return robustMutexes;
  }

  @Override
  public Descriptors descriptors() {
    return descriptors;
  }

  @Override
  public Storage storage() {
    return storage;
  }

  @Override
  public SystemV systemV() {
    return systemV;
  }

  @Override
  public Sockets sockets() {
    return sockets;
  }

  @Override
  public Plugins plugins() {
    return plugins;
  }

  @Override
  public Verbs verbs() {
    return verbs;
  }

  @Override
  public Self self() {
    return self;
  }

  @Override
  public Tasks tasks() {
    return tasks;
  }
}

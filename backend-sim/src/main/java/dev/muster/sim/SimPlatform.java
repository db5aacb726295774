package dev.muster.sim;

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
import dev.muster.sim.gpu.GpuProcess;
import dev.muster.sim.os.OsProcess;
import dev.muster.sim.sched.Scheduler;

/** The parts of one process's platform. */
record SimPlatform(
    Driver driver,
    DeviceMemory deviceMemory,
    CuMem cuMem,
    Streams streams,
    Events events,
    MemoryPools pools,
    Kernels kernels,
    Nvml nvml,
    Memory memory,
    Words words,
    RobustMutexes robustMutexes,
    Descriptors descriptors,
    Storage storage,
    SystemV systemV,
    Sockets sockets,
    Plugins plugins,
    Verbs verbs,
    Self self,
    Tasks tasks)
    implements Platform {

  static SimPlatform of(
      Scheduler scheduler, GpuProcess gpu, OsProcess os, Plugins plugins, Verbs verbs) {
    return new SimPlatform(
        scheduler.guard(Driver.class, gpu.newDriver()),
        scheduler.guard(DeviceMemory.class, gpu.newDeviceMemory()),
        scheduler.guard(CuMem.class, gpu.cuMem()),
        scheduler.guard(Streams.class, gpu.newStreams()),
        scheduler.guard(Events.class, gpu.newEvents()),
        scheduler.guard(MemoryPools.class, gpu.pools()),
        scheduler.guard(Kernels.class, gpu.newKernels()),
        scheduler.guard(Nvml.class, gpu.newNvml()),
        scheduler.guard(Memory.class, os.memory()),
        scheduler.guard(Words.class, os.words()),
        scheduler.guard(RobustMutexes.class, os.robustMutexes()),
        scheduler.guard(Descriptors.class, os.descriptors()),
        scheduler.guard(Storage.class, os.storage()),
        scheduler.guard(SystemV.class, os.systemV()),
        scheduler.guard(Sockets.class, os.sockets()),
        scheduler.guard(Plugins.class, plugins),
        scheduler.guard(Verbs.class, verbs),
        scheduler.guard(Self.class, os.self()),
        scheduler.guard(Tasks.class, os.tasks()));
  }
}

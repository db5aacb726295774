package dev.muster.sim;

import dev.muster.Backend;
import dev.muster.core.Backends;
import dev.muster.platform.CudaError;
import dev.muster.platform.Platform;
import dev.muster.platform.Tasks;
import dev.muster.sim.gpu.GpuProcess;
import dev.muster.sim.machine.ProcessSetup;
import dev.muster.sim.machine.ProcessView;
import dev.muster.sim.memory.AddressSpace;
import dev.muster.sim.os.OsProcess;
import dev.muster.sim.plugin.SimPlugins;
import dev.muster.sim.process.Client;
import dev.muster.sim.sched.FreeScheduler;
import dev.muster.sim.sched.Scheduler;
import dev.muster.sim.sched.SimThread;
import dev.muster.sim.sched.SimThreadGroup;
import dev.muster.sim.sched.TaskHandle;
import dev.muster.sim.sched.Timer;
import dev.muster.sim.verbs.SimVerbs;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A process's life, from its creation to the system taking back what it held. */
final class SimProcess implements SimulatedProcess {
  private static final long DAEMON_GRACE_NANOS = 2_000_000_000L;
  private static final long LEAST_DYING_NANOS = 10_000;
  private static final int DYING_DOUBLINGS = 14;

  private final World world;
  private final Scheduler scheduler;
  private final int index;
  private final int host;
  private final SimThreadGroup threadGroup;
  private final Client client;
  private final OsProcess os;
  private final GpuProcess gpu;
  private final SimVerbs verbs;
  private final Platform platform;
  private final Set<SimThread> mainThreads = new HashSet<>();
  private @Nullable Timer grace;
  private @Nullable State end;

  SimProcess(
      World world,
      int serial,
      int index,
      String name,
      ProcessSetup setup,
      @Nullable RealProcess real) {
    this.world = world;
    this.scheduler = world.scheduler;
    this.index = index;
    this.host = setup.host().orElse(0);
    World.Node node = world.node(host);
    ProcessView view = world.machine.view(setup);
    var space = real == null ? new AddressSpace(serial) : new AddressSpace(real);
    threadGroup = new SimThreadGroup(name, this::threadEnded);
    client =
        new Client(
            name, scheduler, world.journal, threadGroup, node.races(), () -> end(State.CRASHED));
    os = new OsProcess(client, node.linux(), view, space);
    gpu = new GpuProcess(client, node.devices(), view, space, os.table(), world.standIns);
    verbs = new SimVerbs(client, world.fabric, host, space, os.table());
    var plugins = new SimPlugins(client, world.plugins, this::platform, space);
    platform = SimPlatform.of(scheduler, gpu, os, plugins, verbs);
  }

  @Override
  public int index() {
    return index;
  }

  @Override
  public Backend openCudaBackend() {
    return Backends.onGpus(platform);
  }

  @Override
  public Backend openHostBackend() {
    return Backends.onCpus(platform);
  }

  @Override
  public int host() {
    return host;
  }

  @Override
  public String name() {
    return client.name();
  }

  @Override
  public Platform platform() {
    return platform;
  }

  @Override
  public State state() {
    return scheduler.exclusively(
        () -> end != null ? end : threadGroup.isStopped() ? State.STOPPED : State.RUNNING);
  }

  @Override
  public Tasks.Task start(String name, Body body) {
    return scheduler.exclusively(
        () -> {
          cancelGrace();
          SimThread thread = scheduler.start(threadGroup, name, body);
          mainThreads.add(thread);
          return TaskHandle.of(thread);
        });
  }

  @Override
  public void kill() {
    endFromOutside(State.KILLED);
  }

  @Override
  public void exit() {
    endFromOutside(State.EXITED);
  }

  @Override
  public void stop() {
    scheduler.run(() -> scheduler.setStopped(threadGroup, end == null));
  }

  @Override
  public void resume() {
    scheduler.run(() -> scheduler.setStopped(threadGroup, false));
  }

  @Override
  public void failContext(int ordinal, CudaError error) {
    scheduler.run(() -> gpu.failContext(ordinal, error));
  }

  @Override
  public List<Held> held() {
    return scheduler.exclusively(() -> client.account().held());
  }

  @Override
  public String toString() {
    return name();
  }

  AttachedProcess attached() {
    return new AttachedProcess(this, scheduler, client.account(), os.table(), gpu);
  }

  Stream<Hang.Waiter> waitersOnDevices() {
    return gpu.waiters();
  }

  /** Ends the process, if need be, and leaves nothing for later. */
  void finish() {
    end(threadGroup.isEmpty() ? State.EXITED : State.KILLED);
    os.reclaim();
  }

  private void endFromOutside(State how) {
    scheduler.run(
        () -> {
          end(how);
          SimThread caller = scheduler.caller();
          if (caller != null && caller.belongsTo(threadGroup)) {
            throw new ProcessKilled(name());
          }
        });
  }

  private void threadEnded(SimThread thread, @Nullable Throwable thrown) {
    if (thrown != null) {
      world.journal.add(new Report.Uncaught(name(), thread.name(), thrown));
    }
    os.threadEnded(thread);
    mainThreads.remove(thread);
    if (!mainThreads.isEmpty() || scheduler instanceof FreeScheduler) {
      return;
    }
    if (threadGroup.isEmpty()) {
      end(State.EXITED);
    } else if (grace == null) {
      grace = scheduler.after(DAEMON_GRACE_NANOS, () -> end(State.EXITED));
    }
  }

  private void end(State how) {
    if (end != null) {
      return;
    }
    end = how;
    cancelGrace();
    if (how == State.EXITED) {
      world.journal.addLeaks(client.account().held());
    }
    client.account().clear();
    scheduler.kill(threadGroup);
    os.abandonRobustMutexes();
    verbs.reclaim();
    gpu.reclaim();
    if (how == State.EXITED) {
      os.reclaim();
    } else {
      // Linux frees a dying process's memory before it closes its descriptors.
      scheduler.after(LEAST_DYING_NANOS << scheduler.random().index(DYING_DOUBLINGS), os::reclaim);
    }
  }

  private void cancelGrace() {
    if (grace != null) {
      grace.cancel();
      grace = null;
    }
  }
}

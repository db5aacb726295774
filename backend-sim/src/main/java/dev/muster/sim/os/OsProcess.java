package dev.muster.sim.os;

import dev.muster.platform.Descriptors;
import dev.muster.platform.Memory;
import dev.muster.platform.RobustMutexes;
import dev.muster.platform.Self;
import dev.muster.platform.Sockets;
import dev.muster.platform.Storage;
import dev.muster.platform.SystemV;
import dev.muster.platform.Tasks;
import dev.muster.platform.Words;
import dev.muster.sim.machine.Container;
import dev.muster.sim.machine.ProcessView;
import dev.muster.sim.memory.AddressSpace;
import dev.muster.sim.process.Client;
import dev.muster.sim.sched.SimThread;

/** The operating system's half of one process. */
public final class OsProcess {
  private final DescriptorTable table;
  private final SimDescriptors descriptors;
  private final SimMemory memory;
  private final SimStorage storage;
  private final SimSystemV systemV;
  private final ProcessHandles processes;
  private final SimSockets sockets;
  private final SimSelf self;
  private final SimTasks tasks;

  public OsProcess(Client client, Linux linux, ProcessView view, AddressSpace space) {
    Container container = view.container();
    var system = new SystemFiles(linux, container);
    var mounts = new Mounts(client, linux, container, system);
    table = new DescriptorTable(client, linux.machine().limits().descriptors());
    long pid = linux.newPid(container);
    processes = new ProcessHandles(client, table, linux, container, pid);
    descriptors = new SimDescriptors(client, table, processes);
    memory = new SimMemory(client, space, table);
    storage =
        new SimStorage(client, table, mounts, system, container.memfdRefused() ? null : linux);
    systemV = new SimSystemV(client, linux, memory, container.ipcNamespace());
    var tcp = new TcpCalls(client, table, linux.ipStack(container));
    sockets =
        new SimSockets(
            client, table, linux.abstractNames(container), linux.inFlight(), mounts, tcp);
    self = new SimSelf(client, pid, view.environment(), linux.cpus());
    tasks = new SimTasks(client);
  }

  public DescriptorTable table() {
    return table;
  }

  public Descriptors descriptors() {
    return descriptors;
  }

  public Memory memory() {
    return memory;
  }

  public Words words() {
    return memory;
  }

  public RobustMutexes robustMutexes() {
    return memory.robustMutexes();
  }

  public Storage storage() {
    return storage;
  }

  public SystemV systemV() {
    return systemV;
  }

  public Sockets sockets() {
    return sockets;
  }

  public Self self() {
    return self;
  }

  public Tasks tasks() {
    return tasks;
  }

  /** Notes the end of a thread. */
  public void threadEnded(SimThread thread) {
    memory.robustMutexes().abandon(thread);
    tasks.ended(thread);
  }

  /** The first thing that Linux does for a dying process. */
  public void abandonRobustMutexes() {
    memory.robustMutexes().abandonAll();
  }

  /** The last: memory, then descriptors. Doing it twice is harmless. */
  public void reclaim() {
    memory.unmapAll();
    table.closeAll();
    processes.ended();
  }
}

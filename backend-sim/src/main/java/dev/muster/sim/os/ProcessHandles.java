package dev.muster.sim.os;

import dev.muster.platform.Errno;
import dev.muster.sim.machine.Container;
import dev.muster.sim.process.Client;
import java.util.Map;

/** Descriptors for processes, through which their own descriptors can be fetched. */
final class ProcessHandles {
  /** If a machine has this file and it is not 0, no process may trace another. */
  private static final String YAMA = "/proc/sys/kernel/yama/ptrace_scope";

  private static final class Handle extends OpenFile {
    final DescriptorTable target;

    Handle(DescriptorTable target) {
      this.target = target;
    }

    @Override
    protected String describe() {
      return "pidfd";
    }

    @Override
    protected void closed() {}
  }

  private final Client client;
  private final DescriptorTable table;
  private final Map<Long, DescriptorTable> living;
  private final boolean mayTrace;
  private final long pid;

  ProcessHandles(Client client, DescriptorTable table, Linux linux, Container container, long pid) {
    this.client = client;
    this.table = table;
    this.living = linux.processes(container);
    this.mayTrace = linux.machine().files().getOrDefault(YAMA, "0").strip().equals("0");
    this.pid = pid;
    living.put(pid, table);
  }

  int open(long other) {
    client.act("pidfd_open");
    client.require(other > 0, Errno.EINVAL);
    DescriptorTable target = client.found(living.get(other), Errno.ESRCH);
    table.requireRoom(1);
    return table.install(new Handle(target));
  }

  int fetch(int process, int descriptor) {
    client.act("pidfd_getfd");
    DescriptorTable target = table.get(process, Handle.class, Errno.EBADF).target;
    client.require(living.containsValue(target), Errno.ESRCH);
    client.require(mayTrace || target.equals(table), Errno.EPERM);
    OpenFile file = client.found(target.find(descriptor), Errno.EBADF);
    table.requireRoom(1);
    return table.install(file);
  }

  void ended() {
    living.remove(pid);
  }
}

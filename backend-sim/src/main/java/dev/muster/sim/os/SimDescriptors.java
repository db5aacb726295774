package dev.muster.sim.os;

import dev.muster.platform.Descriptors;
import dev.muster.platform.Errno;
import dev.muster.sim.process.Client;
import dev.muster.sim.sched.Scheduler;
import dev.muster.sim.sched.SimThread;
import java.util.ArrayList;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Closing, eventfds and polling. */
final class SimDescriptors implements Descriptors {
  private static final class EventFd extends OpenFile {
    boolean signalled;

    @Override
    protected String describe() {
      return "eventfd";
    }

    @Override
    protected void closed() {}

    @Override
    int ready(int wanted) {
      return wanted & (signalled ? READABLE | WRITABLE : WRITABLE);
    }
  }

  private final Client client;
  private final DescriptorTable table;
  private final ProcessHandles processes;

  SimDescriptors(Client client, DescriptorTable table, ProcessHandles processes) {
    this.processes = processes;
    this.client = client;
    this.table = table;
  }

  static boolean isEventFd(OpenFile file) {
    return file instanceof EventFd;
  }

  @Override
  public void close(int descriptor) {
    client.act("close");
    table.close(descriptor);
  }

  @Override
  public int createEventFd() {
    client.act("eventfd");
    table.requireRoom(1);
    return table.install(new EventFd());
  }

  @Override
  public void signal(int descriptor) {
    SimThread thread = client.act("eventfd_write");
    EventFd eventfd = eventfd(descriptor);
    eventfd.signalled = true;
    eventfd.pollers.wakeAll();
    thread.published();
  }

  @Override
  public void drain(int descriptor) {
    client.ask("eventfd_read", Scheduler.NEUTRAL);
    eventfd(descriptor).signalled = false;
  }

  @Override
  public int openProcess(long pid) {
    return processes.open(pid);
  }

  @Override
  public int fetch(int process, int descriptor) {
    return processes.fetch(process, descriptor);
  }

  private EventFd eventfd(int descriptor) {
    if (table.get(descriptor) instanceof EventFd eventfd) {
      return eventfd;
    }
    client.undefined("used descriptor " + descriptor + ", which is not an eventfd");
    throw client.fail(Errno.EINVAL);
  }

  @Override
  public int[] poll(int[] descriptors, int[] wanted, long timeoutNanos) {
    SimThread thread = client.ask("ppoll", descriptors.length);
    Scheduler scheduler = client.scheduler();
    long deadline = timeoutNanos < 0 ? Scheduler.NEVER : scheduler.deadlineIn(timeoutNanos);
    @Nullable OpenFile[] files = new OpenFile[descriptors.length];
    for (int i = 0; i < files.length; i++) {
      files[i] = table.find(descriptors[i]);
    }
    int[] ready = new int[files.length];
    while (!scan(descriptors, files, wanted, ready) && scheduler.now() < deadline) {
      for (OpenFile file : files) {
        if (file != null) {
          file.pollers.add(thread);
        }
      }
      thread.await(deadline, () -> describe(files));
    }
    return ready;
  }

  private boolean scan(int[] descriptors, @Nullable OpenFile[] files, int[] wanted, int[] ready) {
    boolean any = false;
    for (int i = 0; i < files.length; i++) {
      OpenFile file = table.find(descriptors[i]);
      if (!Objects.equals(file, files[i])) {
        client.undefined("had descriptor " + descriptors[i] + " closed under it");
        files[i] = file;
      }
      ready[i] = file != null ? file.ready(wanted[i]) : descriptors[i] < 0 ? 0 : READABLE;
      any |= ready[i] != 0;
    }
    return any;
  }

  private static String describe(@Nullable OpenFile[] files) {
    var names = new ArrayList<String>();
    for (OpenFile file : files) {
      if (file != null) {
        names.add(file.describe());
      }
    }
    return "any of " + names;
  }
}

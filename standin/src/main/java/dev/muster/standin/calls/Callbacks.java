package dev.muster.standin.calls;

import dev.muster.standin.client.ClientProcess;
import dev.muster.standin.wire.ProgramOrder;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/** Runs a program's functions for the driver, each on a new thread of the program. */
public final class Callbacks {
  /** A thread of the program that waits to be given a function. */
  public interface Worker {
    /** Has it call a function, and serves that function's own calls until it returns. */
    void call(long function, long[] arguments);
  }

  private final ClientProcess client;
  private final AtomicLong tickets = new AtomicLong();
  private final Map<Long, CompletableFuture<Worker>> waiting = new ConcurrentHashMap<>();
  private volatile boolean cancelled;

  Callbacks(ClientProcess client) {
    this.client = client;
  }

  /** Returns once the function has, or its process has ended. */
  void call(long function, long... arguments) {
    long ticket = tickets.incrementAndGet();
    var worker = new CompletableFuture<Worker>();
    waiting.put(ticket, worker);
    client.post(ProgramOrder.START_THREAD, ticket);
    if (cancelled) {
      cancel();
    }
    worker.join().call(function, arguments);
  }

  /** The thread that was asked for with this ticket has connected. Says whether it is wanted. */
  public boolean arrived(long ticket, Worker worker) {
    CompletableFuture<Worker> asked = waiting.remove(ticket);
    return asked != null && asked.complete(worker);
  }

  void cancel() {
    cancelled = true;
    waiting.keySet().forEach(ticket -> arrived(ticket, (_, _) -> {}));
  }
}

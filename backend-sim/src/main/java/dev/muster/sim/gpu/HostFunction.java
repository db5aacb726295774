package dev.muster.sim.gpu;

import dev.muster.sim.process.Client;

/** Holds its stream while a thread of the driver runs a function. */
final class HostFunction extends Work {
  private final Runnable function;
  private boolean started;
  private boolean returned;

  HostFunction(SimStream stream, Runnable function) {
    super(stream, "a host function");
    this.function = function;
  }

  @Override
  boolean advance() {
    Client client = context.driverState.client;
    if (returned) {
      timeline().join(client.races().host());
      return true;
    } else if (!started) {
      started = true;
      client.races().host().join(timeline());
      context.driverState.callbackThreads.add(
          client.scheduler().start(client.threadGroup(), "a host function's thread", this::run));
    }
    return waitFor(() -> "the function to return");
  }

  private void run() {
    Client client = context.driverState.client;
    try {
      function.run();
    } finally {
      client
          .scheduler()
          .run(
              () -> {
                context.driverState.callbackThreads.remove(client.scheduler().caller());
                returned = true;
                wakeIfFree();
              });
    }
  }
}

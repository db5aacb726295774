package dev.muster.standin.run;

import dev.muster.harness.Breach;
import dev.muster.platform.CudaError;
import dev.muster.platform.PlatformException;
import dev.muster.sim.ProcessKilled;
import dev.muster.sim.RealProcess;
import dev.muster.standin.calls.Callbacks;
import dev.muster.standin.calls.Caller;
import dev.muster.standin.calls.Entry;
import dev.muster.standin.calls.MachineState;
import dev.muster.standin.calls.ProcessState;
import dev.muster.standin.calls.ProgramLedger;
import dev.muster.standin.calls.ProgramSite;
import dev.muster.standin.client.ClientProcess;
import dev.muster.standin.client.NativeStack;
import dev.muster.standin.wire.Notice;
import dev.muster.standin.wire.ProgramChannel;
import dev.muster.standin.wire.ProgramListener;
import dev.muster.standin.wire.ProgramMessage;
import dev.muster.standin.wire.ProgramOrder;
import java.nio.LongBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiConsumer;
import java.util.function.ToLongBiFunction;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** Serves the connections of one run, each on a thread of its own. */
final class Server implements AutoCloseable {
  private static final Duration SAMPLE_TIME = Duration.ofMillis(500);
  private static final int MOST_HUNG_THREADS = 12;
  private static final Map<Integer, String> SIGNALS =
      Map.of(
          2, "SIGINT", 4, "SIGILL", 6, "SIGABRT", 7, "SIGBUS", 8, "SIGFPE", 9, "SIGKILL", 11,
          "SIGSEGV", 13, "SIGPIPE", 15, "SIGTERM");

  /** A function's number and its return addresses. */
  private record Origin(long function, LongBuffer frames) {}

  private record Known(ProgramSite site, ToLongBiFunction<Caller, ProgramMessage> call) {}

  /** A process, with the sites that it has called from and the call that each thread is in. */
  private record Connected(
      ProcessState state, Map<Origin, Known> sites, Map<Long, ProgramSite> calls) {}

  /** A thread whose calls the simulator takes for those of a program's thread. */
  private final class Handler extends Thread implements RealProcess.Proxy {
    private final ProgramChannel channel;
    private @Nullable Caller caller;

    Handler(ProgramChannel channel) {
      this.channel = channel;
      setDaemon(true);
    }

    @Override
    public void run() {
      serve(this);
    }

    @Override
    public Throwable callSite(String label) {
      return caller == null ? new Throwable(label) : caller.callSite(label);
    }
  }

  private final MachineState machine;
  private final ProgramInjector injector;
  private final ProgramTrace trace;
  private final BiConsumer<ProgramChannel, ProgramMessage> supervisors;
  private final String name =
      "muster-exec-" + Long.toHexString(ThreadLocalRandom.current().nextLong());
  private final Map<ProgramListener, Thread> acceptors = new HashMap<>();
  private final Ranks ranks = new Ranks();
  private final AtomicInteger serials = new AtomicInteger();
  private final Set<Handler> handlers = ConcurrentHashMap.newKeySet();
  private final Map<Integer, Connected> byPid = new ConcurrentHashMap<>();
  private final BlockingQueue<Problem.Labelled> samples = new LinkedBlockingQueue<>();
  private final List<Problem> crashes = new CopyOnWriteArrayList<>();
  private boolean closed;

  /** {@code supervisors} serves a supervisor's connection, given its first message. */
  Server(
      MachineState machine,
      ProgramInjector injector,
      ProgramTrace trace,
      BiConsumer<ProgramChannel, ProgramMessage> supervisors) {
    this.machine = machine;
    this.injector = injector;
    this.trace = trace;
    this.supervisors = supervisors;
    listen(new ProgramListener(name));
  }

  /** The name of its socket. */
  String name() {
    return name;
  }

  List<Problem> crashes() {
    return List.copyOf(crashes);
  }

  static String signalName(int number) {
    return SIGNALS.getOrDefault(number, "signal " + number);
  }

  /**
   * Where the threads are, in the processes that use the stand-in. Threads at one place count once.
   */
  List<Problem.Labelled> threads() throws InterruptedException {
    List<Problem.Labelled> found = new ArrayList<>();
    int asked = 0;
    for (Connected process : byPid.values()) {
      for (long thread :
          process.state.hasEnded() ? List.<Long>of() : process.state.client().threads()) {
        ProgramSite site = process.calls.get(thread);
        if (site != null) {
          found.add(
              new Problem.Labelled(
                  process.state.name() + " waits in " + site.entry().call(), site.stack()));
        } else {
          process.state.client().post(ProgramOrder.SAMPLE, thread);
          asked++;
        }
      }
      asked -= process.state.hasEnded() ? 0 : 1; // The stand-in's own thread takes no signal.
    }
    for (; asked > 0; asked--) {
      Problem.Labelled sample = samples.poll(SAMPLE_TIME.toNanos(), TimeUnit.NANOSECONDS);
      if (sample == null) {
        break;
      }
      found.add(sample);
    }
    Set<NativeStack> seen = new HashSet<>();
    return found.stream().filter(each -> seen.add(each.stack())).limit(MOST_HUNG_THREADS).toList();
  }

  /** Call it once the program's processes have gone. */
  @Override
  public void close() {
    stopListening();
    handlers.forEach(handler -> handler.channel.hangUp());
    machine.processes().forEach(ProcessState::end);
    handlers.forEach(Server::join);
  }

  private static void join(Thread thread) {
    try {
      thread.join();
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
    }
  }

  private synchronized void listen(ProgramListener listener) {
    if (closed) {
      listener.close();
    } else {
      acceptors.put(
          listener, Thread.ofPlatform().daemon().name("muster-exec").start(() -> accept(listener)));
    }
  }

  private synchronized void stopListening() {
    closed = true;
    acceptors.forEach(
        (listener, acceptor) -> {
          listener.stop();
          join(acceptor);
          listener.close();
        });
  }

  private void accept(ProgramListener listener) {
    for (ProgramChannel channel = listener.accept(); channel != null; channel = listener.accept()) {
      var handler = new Handler(channel);
      handlers.add(handler);
      handler.start();
    }
  }

  private void serve(Handler handler) {
    try (ProgramChannel channel = handler.channel) {
      ProgramMessage first = channel.receive();
      Connected process = byPid.get(channel.pid());
      if (first == null) {
        return;
      } else if (first.is(Notice.SUPERVISOR)) {
        supervisors.accept(channel, first);
      } else if (first.is(Notice.NAMESPACE)) {
        // Linux drops the socket on its way if this process has no room for it.
        if (first.descriptor() != ProgramChannel.NONE) {
          listen(new ProgramListener(first.descriptor()));
        }
      } else if (first.is(Notice.PROCESS)) {
        serveProcess(channel, first);
      } else if (process != null && first.is(Notice.THREAD)) {
        handler.setName("thread " + first.word(0));
        handler.caller = new Caller(process.state, channel);
        serveCalls(process, handler.caller, channel, first.word(0));
      } else if (process != null && first.is(Notice.CALLBACK)) {
        serveCallback(process, channel, first);
      } else if (process != null) {
        note(process.state, first);
        channel.reply(0);
      }
    } catch (ProgramChannel.Closed | ProcessKilled _) {
      // The process has ended, which its own connection shows too.
    } finally {
      handlers.remove(handler);
    }
  }

  private void serveProcess(ProgramChannel channel, ProgramMessage hello) {
    ClientProcess client;
    try {
      client = new ClientProcess(channel, hello, serials.getAndIncrement(), Libraries.folder());
    } catch (PlatformException e) {
      machine.advise("A process could not be given its GPUs: " + e.getMessage() + ".");
      return;
    }
    ProcessState process = machine.add(client, ranks.of(client));
    try {
      byPid.put(
          client.pid(),
          new Connected(process, new ConcurrentHashMap<>(), new ConcurrentHashMap<>()));
      channel.reply(client.pid());
      while (channel.receive() != null) {
        // These only say that an order was carried out.
      }
    } finally {
      process.end();
    }
  }

  /** Serves a thread until it ends, or returns from the function that it was ordered to call. */
  private void serveCalls(Connected process, Caller caller, ProgramChannel channel, long thread) {
    for (ProgramMessage call = channel.receive();
        call != null && !call.is(Notice.DONE);
        call = channel.receive()) {
      Known known =
          process.sites.computeIfAbsent(
              new Origin(call.kind(), LongBuffer.wrap(call.frames())),
              origin -> {
                var site =
                    new ProgramSite(
                        Entry.of(origin.function),
                        process.state.client().stacks().resolve(origin.frames.array()));
                return new Known(site, injector.at(process.state.rank(), site));
              });
      process.calls.put(thread, known.site);
      long start = System.nanoTime();
      long result = guarded(known, caller, call);
      trace.add(process.state.rank(), thread, known.site.entry(), start, result);
      process.calls.remove(thread);
      channel.reply(result);
    }
  }

  /** The program gets an error where the simulator itself fails, and the user is told why. */
  private long guarded(Known known, Caller caller, ProgramMessage call) {
    try {
      return known.call.applyAsLong(caller, call);
    } catch (ProgramChannel.Closed e) {
      throw e;
    } catch (RuntimeException | OutOfMemoryError e) {
      boolean heap = e instanceof OutOfMemoryError;
      machine.advise(
          heap
              ? "The simulator ran out of heap, which holds all the device memory that has been written. Raise it, as in MUSTER_JAVA_OPTS=-Xmx16g."
              : "The simulator failed in " + known.site.entry().call() + ": " + e + ".");
      return caller.fail(
          known.site.entry(), (heap ? CudaError.OUT_OF_MEMORY : CudaError.UNKNOWN).code());
    }
  }

  /** The driver's thread that runs the function serves its calls, and so they are refused. */
  private void serveCallback(Connected process, ProgramChannel channel, ProgramMessage hello) {
    var returned = new CompletableFuture<Boolean>();
    Callbacks.Worker worker =
        (function, arguments) -> {
          try {
            channel.send(
                ProgramOrder.CALL,
                ProgramChannel.NONE,
                LongStream.concat(LongStream.of(function), LongStream.of(arguments)).toArray());
            serveCalls(process, new Caller(process.state, channel), channel, hello.word(0));
            channel.reply(0);
          } catch (ProgramChannel.Closed _) {
            // The process has ended.
          } finally {
            returned.complete(true);
          }
        };
    if (process.state.callbacks().arrived(hello.word(1), worker)) {
      returned.join();
    }
  }

  private void note(ProcessState process, ProgramMessage notice) {
    if (notice.is(Notice.EXIT)) {
      process.exiting();
      return;
    }
    NativeStack stack = process.client().stacks().resolveInterrupted(notice.frames());
    if (notice.is(Notice.SAMPLE)) {
      samples.add(new Problem.Labelled("a thread of " + process.name(), stack));
      return;
    }
    long address = notice.word(2);
    List<Problem.Labelled> stacks =
        new ArrayList<>(List.of(new Problem.Labelled("in the thread that died", stack)));
    boolean onDevice =
        address >= process.client().memory().firstAddress()
            && address < process.client().memory().endAddress();
    for (ProgramLedger.Item item :
        onDevice ? process.ledger().items() : List.<ProgramLedger.Item>of()) {
      if (address >= item.handle() && address < item.handle() + item.bytes()) {
        stacks.add(
            new Problem.Labelled(
                "the memory came from " + item.site().entry().call(), item.site().stack()));
      }
    }
    String why = onDevice ? ", touching device memory or freed pinned memory from the host" : "";
    crashes.add(
        new Problem(
            Breach.Kind.CRASH,
            process.name() + " died of " + signalName((int) notice.word(1)) + why,
            stacks));
  }
}

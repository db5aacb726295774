package dev.muster.conformance.rules;

import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.Result;
import dev.muster.Window;
import dev.muster.conformance.lab.Job;
import dev.muster.conformance.lab.JobResult;
import dev.muster.conformance.lab.Lab;
import dev.muster.conformance.lab.ProcessSettings;
import dev.muster.conformance.lab.RankSpec;
import dev.muster.conformance.lab.Script;
import dev.muster.harness.Rank;
import dev.muster.harness.jobs.StandardJob;
import dev.muster.platform.Resource;
import dev.muster.platform.Tasks;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;

/** Section 17: memory is there while it is used, and no longer. */
final class MemoryRules {
  private static final int COUNT = 5000;
  private static final long BYTES = (long) COUNT * Float.BYTES;
  private static final long MIB = 1 << 20;
  private static final int MOVES = 24;
  private static final int MOST_COMMUNICATORS = 3;

  private enum Closed {
    BUFFER,
    WINDOW,
    PARENT
  }

  private MemoryRules() {}

  static List<Rule> all() {
    return List.of(
        Rule.of("17.1", Jobs.ANY, MemoryRules::operationsStayWithinTheirMemory),
        Rule.of(
            "17.2",
            Jobs.SEVERAL,
            List.of(Closed.values()),
            MemoryRules::memoryInUseOutlivesItsClose),
        Rule.of("17.3", Jobs.SEVERAL, Jobs.choice(), MemoryRules::closesAndOperationsMix),
        Rule.of("17.4", Jobs.ANY, MemoryRules::aClosedBufferIsFreed),
        Rule.of("17.5", Jobs.ANY, MemoryRules::cpuRanksCheckWhatIsAvailable),
        Rule.of("17.6", Jobs.SEVERAL, List.of(true, false), MemoryRules::survivorsKeepTheirState));
  }

  private static void operationsStayWithinTheirMemory(Lab lab, Job job) {
    boolean real = !lab.isSimulated();
    lab.pass(
        job,
        rank -> {
          try (Communicator parent = rank.join();
              Buffer first = parent.allocate(BYTES);
              Buffer second = parent.allocate(BYTES);
              Communicator part = parent.split(0, 0)) {
            long at = Scripts.numbered(part, first, COUNT).address();
            expectRefused(part, at, at, COUNT + 1);
            expectRefused(part, at, second.address() + Float.BYTES, COUNT);
            if (real) {
              refusesReadOnlyMemory(part, at);
            }
            Scripts.sum(part, at, at, COUNT, part.stream());
            part.await(part.stream());
            Expect.allEqual("the sum", first.readFloats(COUNT), Scripts.total(part));
            Expect.allEqual("the next buffer", second.readFloats(COUNT), 0);
          }
        });
  }

  /** The simulator has no such memory. */
  private static void refusesReadOnlyMemory(Communicator comm, long send) throws IOException {
    try (Arena arena = Arena.ofConfined();
        FileChannel file = FileChannel.open(Path.of("/proc/self/exe"))) {
      expectRefused(
          comm, send, file.map(FileChannel.MapMode.READ_ONLY, 0, 64, arena).address(), 16);
    }
  }

  private static void expectRefused(Communicator comm, long send, long receive, long count) {
    Expect.fails(
        Result.INVALID_DEVICE_POINTER,
        () -> Scripts.sum(comm, send, receive, count, comm.stream()));
  }

  /** Rank 0 closes while its operation waits for the others, who come only after that. */
  private static void memoryInUseOutlivesItsClose(Lab lab, Job job, Closed closed) {
    lab.pass(
        job,
        rank -> {
          try (Communicator parent = rank.join();
              Communicator part = parent.split(0, 0);
              Communicator side = parent.split(0, 0);
              Buffer buffer = Scripts.numbered(parent, parent.allocate(BYTES), COUNT);
              Window window = parent.node().createWindow(BYTES);
              Buffer result = part.allocate(BYTES)) {
            window.put(parent.rank(), 0, MemorySegment.ofArray(buffer.readFloats(COUNT)));
            long send =
                closed == Closed.WINDOW
                    ? window.address(parent.rank()).orElseThrow()
                    : buffer.address();
            Runnable close =
                switch (closed) {
                  case BUFFER -> buffer::close;
                  case WINDOW -> window::close;
                  case PARENT -> parent::close;
                };
            Runnable sum = () -> Scripts.sum(part, send, result.address(), COUNT, part.stream());
            side.barrier();
            if (rank.index() == 0) {
              long calls = part.counters().calls();
              Tasks.Task caller = rank.startThread("caller", sum);
              Scripts.await(rank, "the call to begin", () -> part.counters().calls() > calls);
              close.run();
              rank.sleep(Duration.ofMillis(100));
              side.barrier();
              Expect.that(caller.join(Job.TIMEOUT.toNanos()), "the call to return");
            } else {
              side.barrier();
              sum.run();
              close.run();
            }
            Expect.allEqual("the sum", result.readFloats(COUNT), Scripts.total(part));
            side.barrier();
          }
        });
  }

  /** A numbered buffer, and the communicator that made it. */
  private record Source(Communicator owner, Buffer buffer) {}

  /** A communicator, with the buffer that gets its sums. */
  private record Member(Communicator comm, Buffer result) {
    static Member of(Communicator comm) {
      return new Member(comm, comm.allocate(BYTES));
    }

    Source newSource() {
      return new Source(comm, Scripts.numbered(comm, comm.allocate(BYTES), COUNT));
    }

    void sum(Source source) {
      Scripts.sum(comm, source.buffer.address(), result.address(), COUNT, comm.stream());
    }

    void check() {
      Expect.allEqual("the sum in " + comm.name(), result.readFloats(COUNT), Scripts.total(comm));
    }
  }

  /** All ranks make the same moves. One operation at a time is left running during the next. */
  private static void closesAndOperationsMix(Lab lab, Job job, int seed) {
    lab.pass(
        job,
        rank -> {
          Random random = new Random(seed);
          List<Member> members = new ArrayList<>(List.of(Member.of(rank.join())));
          List<Source> sources = new ArrayList<>();
          try {
            for (int move = 0; move < MOVES; move++) {
              move(random, members, sources);
            }
          } finally {
            members.forEach(member -> member.comm.close());
          }
        });
  }

  private static void move(Random random, List<Member> members, List<Source> sources) {
    Member member = Jobs.pick(members, random.nextInt(100));
    if (members.size() < MOST_COMMUNICATORS && random.nextBoolean()) {
      members.add(Member.of(member.comm.split(0, 0)));
    } else if (sources.isEmpty() || random.nextInt(3) == 0) {
      sources.add(member.newSource());
    } else {
      Source source = Jobs.pick(sources, random.nextInt(100));
      member.sum(source);
      int close = random.nextInt(3);
      if (close == 0) {
        sources.remove(source);
        source.buffer.close();
      } else if (close == 1 && !source.owner.equals(member.comm)) {
        sources.removeIf(each -> each.owner.equals(source.owner));
        members.removeIf(each -> each.comm.equals(source.owner));
        source.owner.close();
      }
      member.check();
    }
  }

  private static void aClosedBufferIsFreed(Lab lab, Job job) {
    lab.pass(
        job,
        rank -> {
          try (Communicator comm = rank.join()) {
            Buffer first = comm.allocate(BYTES);
            StandardJob.allReduce(comm, first, 0);
            long before = heldMemory(rank);
            try (Buffer second = comm.allocate(BYTES)) {
              StandardJob.allReduce(comm, second, 0);
              Expect.that(heldMemory(rank) > before, "the ledger to show a buffer");
            }
            Scripts.await(rank, "the buffer to be freed", () -> heldMemory(rank) <= before);
            comm.barrier();
          }
        });
  }

  static long heldMemory(Rank rank) {
    return Stream.of(
            Resource.DEVICE_MEMORY, Resource.IPC_MAPPING, Resource.CUMEM_MAPPING, Resource.MAPPING)
        .mapToLong(resource -> Scripts.count(rank, resource))
        .sum();
  }

  private static void cpuRanksCheckWhatIsAvailable(Lab lab, Job job) {
    JobResult<String> played =
        lab.ask(
            job.onDevices(_ -> RankSpec.CPU),
            rank -> {
              try (Communicator comm = rank.join()) {
                ProcessSettings.of(rank).write("/proc/meminfo", "MemAvailable: 1024 kB\n");
                return Expect.fails(Result.SYSTEM_ERROR, () -> comm.allocate(2 * MIB)).message();
              }
            });
    played
        .answers()
        .forEach(
            message ->
                Expect.says(message, "bytes are needed in host memory and " + MIB + " are free"));
  }

  private static void survivorsKeepTheirState(Lab lab, Job job, boolean killed) {
    int victim = FailureRules.victimOf(job);
    Script script =
        rank -> {
          try (Communicator comm = rank.join();
              Buffer weights = Scripts.numbered(comm, comm.allocate(BYTES), COUNT);
              Buffer sums = comm.allocate(BYTES);
              Window window = comm.node().createWindow(BYTES)) {
            window.put(comm.rank(), 0, MemorySegment.ofArray(weights.readFloats(COUNT)));
            FailureRules.barrierUnlessFailed(comm);
            if (comm.rank() == victim) {
              rank.sleep(Duration.ofMillis(100));
              rank.point("working");
              comm.abort();
              return;
            }
            long calls = comm.counters().calls();
            Expect.fails(
                Result.REMOTE_ERROR,
                () -> {
                  Scripts.sum(comm, weights.address(), sums.address(), COUNT, comm.stream());
                  comm.await(comm.stream());
                });
            float[] inWindow = new float[COUNT];
            window.get(comm.rank(), 0, MemorySegment.ofArray(inWindow));
            Expect.allEqual("the window", inWindow, comm.rank() + 1);
            Expect.allEqual("the buffer", weights.readFloats(COUNT), comm.rank() + 1);
            // A slow rank hears of the failure before its operation has begun.
            if (comm.counters().calls() > calls) {
              Expect.blames(Expect.fails(Result.REMOTE_ERROR, () -> sums.readFloats(1)), victim);
            }
            sums.write(inWindow);
            Expect.allEqual("what was written again", sums.readFloats(COUNT), comm.rank() + 1);
          }
        };
    if (killed) {
      SplitRules.expectSurvivors(
          lab.run(job.asProcesses().faulting(victim, "@working=kill"), script), victim);
    } else {
      lab.pass(job, script);
    }
  }
}

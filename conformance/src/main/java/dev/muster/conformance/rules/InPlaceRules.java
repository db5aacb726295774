package dev.muster.conformance.rules;

import dev.muster.Backend;
import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.DataType;
import dev.muster.Link;
import dev.muster.LinkKind;
import dev.muster.ReduceOp;
import dev.muster.Registration;
import dev.muster.conformance.lab.BackendFactory;
import dev.muster.conformance.lab.Job;
import dev.muster.conformance.lab.Lab;
import dev.muster.conformance.lab.Need;
import dev.muster.conformance.lab.Overlay;
import dev.muster.conformance.lab.ProcessSettings;
import dev.muster.conformance.lab.Question;
import dev.muster.conformance.lab.Route;
import dev.muster.harness.Rank;
import dev.muster.platform.Kernels;
import dev.muster.platform.Loop;
import dev.muster.platform.Platform;
import dev.muster.platform.StepList;
import dev.muster.sim.machine.Machine;
import java.io.Serializable;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;

/** The end of section 17: when peers work in a rank's own memory, and with how many blocks. */
final class InPlaceRules {
  private static final int MOST_OFFSET = 64;

  private enum Kind {
    REGISTERED(Foreign.Allocator.ORDINARY, true),
    BUFFER(Foreign.Allocator.ORDINARY, false),
    ORDINARY(Foreign.Allocator.ORDINARY, false),
    POOL(Foreign.Allocator.POOL, false),
    CUMEM(Foreign.Allocator.CUMEM, false),
    REGISTERED_POOL(Foreign.Allocator.POOL, true),
    REGISTERED_CUMEM(Foreign.Allocator.CUMEM, true);

    final Foreign.Allocator allocator;
    final boolean registered;

    Kind(Foreign.Allocator allocator, boolean registered) {
      this.allocator = allocator;
      this.registered = registered;
    }
  }

  /**
   * What a rank saw of one all-reduce.
   *
   * @param bits a hash of the result
   * @param onDevice whether all of its links are in device memory
   * @param offered whether its kernels offered its memory to the peers
   * @param blocks the largest grid
   */
  private record Seen(int bits, boolean onDevice, boolean isInPlace, boolean offered, int blocks)
      implements Serializable {}

  private InPlaceRules() {}

  static List<Rule> all() {
    List<List<Kind>> mixes =
        List.of(
            List.of(Kind.REGISTERED, Kind.BUFFER),
            List.of(Kind.POOL, Kind.REGISTERED, Kind.CUMEM),
            List.of(Kind.REGISTERED_CUMEM, Kind.ORDINARY, Kind.REGISTERED_POOL, Kind.BUFFER));
    return List.of(
        Rule.of("17.7", Jobs.SEVERAL, mixes, InPlaceRules::kindsGiveTheSameBits),
        Rule.of("17.8", Jobs.SEVERAL_ON_GPUS, InPlaceRules::registeredMemoryIsUsedInPlace)
            .needing(Need.ONE_HOST),
        Rule.of("17.9", Jobs.SEVERAL_ON_GPUS, InPlaceRules::zeroCopyCanBeSwitchedOff)
            .needing(Need.ONE_HOST),
        Rule.of(
                "17.10",
                Jobs.ACROSS_GPUS,
                List.of(Kind.POOL, Kind.CUMEM, Kind.REGISTERED_POOL, Kind.REGISTERED_CUMEM),
                InPlaceRules::peerAccessIsNotAssumed)
            .needing(Need.ONE_HOST),
        Rule.of("17.11", Jobs.SEVERAL_ON_GPUS, List.of(1, 2), InPlaceRules::blocksHaveABudget),
        Rule.of("17.12", Jobs.SEVERAL, InPlaceRules::aRegistrationCanBeClosedAlone));
  }

  private static void kindsGiveTheSameBits(Lab lab, Job job, List<Kind> mix) {
    int staged =
        reduce(lab, job, List.of(Kind.ORDINARY), "MUSTER_ZERO_COPY", "0").getFirst().bits();
    reduce(lab, job, mix, "MUSTER_ZERO_COPY", "1")
        .forEach(seen -> Expect.equal("the hash of the sum", seen.bits(), staged));
  }

  private static void registeredMemoryIsUsedInPlace(Lab lab, Job job) {
    List<Seen> all = reduce(lab, job, List.of(Kind.REGISTERED), "MUSTER_ZERO_COPY", "0");
    boolean oneGpu = job.devices().stream().distinct().count() == 1;
    boolean mesh =
        oneGpu
            || reduce(lab, job, List.of(Kind.BUFFER), "MUSTER_ZERO_COPY", "0").getFirst().offered();
    for (Seen seen : all.stream().allMatch(Seen::onDevice) ? all : List.<Seen>of()) {
      Expect.that(
          seen.isInPlace() && seen.offered() == mesh,
          "the memory to be used as a buffer is: " + seen);
    }
  }

  private static void zeroCopyCanBeSwitchedOff(Lab lab, Job job) {
    Job threads = job.asThreads().onDevices(_ -> job.devices().getFirst()).by(Route.BEST);
    for (String value : List.of("0", "1")) {
      for (Seen seen : reduce(lab, threads, List.of(Kind.ORDINARY), "MUSTER_ZERO_COPY", value)) {
        Expect.equal("the offer with MUSTER_ZERO_COPY=" + value, seen.offered(), value.equals("1"));
      }
    }
  }

  private static void peerAccessIsNotAssumed(Lab lab, Job job, Kind kind) {
    Job threads =
        (lab.isSimulated() ? job.on(Machine.preset("dgx-a100")) : job).asThreads().by(Route.BEST);
    for (Seen seen : reduce(lab, threads, List.of(kind), "MUSTER_ZERO_COPY", "1")) {
      Expect.that(!seen.isInPlace() && !seen.offered(), "the memory to be staged: " + seen);
    }
  }

  private static void blocksHaveABudget(Lab lab, Job job, int most) {
    for (Seen seen :
        reduce(lab, job, List.of(Kind.ORDINARY), "NCCL_MAX_CTAS", String.valueOf(most))) {
      Expect.equal("the largest grid", seen.blocks(), most);
    }
  }

  /** Rank 0 closes behind an operation, and the others only after a further one. */
  private static void aRegistrationCanBeClosedAlone(Lab lab, Job job) {
    lab.pass(
        job,
        rank -> {
          AtomicInteger released = new AtomicInteger();
          try (Foreign foreign = new Foreign(rank);
              Communicator comm = rank.join()) {
            int[] values = new int[270_000 / (comm.size() - 1)];
            long bytes = (long) values.length * Integer.BYTES;
            long address = foreign.allocate(Foreign.Allocator.ORDINARY, bytes);
            Arrays.fill(values, 1);
            foreign.write(address, MemorySegment.ofArray(values));
            Registration registration = comm.register(address, bytes, released::incrementAndGet);
            for (int round = 0; round < 2; round++) {
              comm.allReduce(
                  address, address, values.length, DataType.INT32, ReduceOp.SUM, comm.stream());
              if (round == Math.min(comm.rank(), 1)) {
                Expect.equal("the callbacks before the close", released.get(), 0);
                registration.close();
              }
            }
            comm.await(comm.stream());
            foreign.read(address, MemorySegment.ofArray(values));
            int sum = comm.size() * comm.size();
            Expect.that(Arrays.stream(values).allMatch(value -> value == sum), "the sums");
            for (int wait = 0; released.get() == 0 && wait < 1000; wait++) {
              rank.sleep(Duration.ofMillis(20));
            }
            Expect.equal("the callbacks after it", released.get(), 1);
            comm.barrier();
          }
        });
  }

  /** One all-reduce whose sums round, with a variable set. Ranks take the kinds in turn. */
  private static List<Seen> reduce(
      Lab lab, Job job, List<Kind> kinds, String variable, String value) {
    boolean onGpus = job.onGpus();
    Question<Seen> question =
        rank -> {
          ProcessSettings.of(rank).set(variable, value);
          List<StepList> launched = new CopyOnWriteArrayList<>();
          try (Foreign foreign = new Foreign(rank);
              Backend backend = BackendFactory.MUSTER.open(noting(rank, launched), onGpus);
              Communicator comm =
                  backend.join(rank.id(), rank.index(), rank.count(), rank.options())) {
            return reduce(comm, foreign, Jobs.pick(kinds, rank.index()), launched);
          }
        };
    List<Seen> all = lab.ask(job, question).answers();
    Expect.equal(
        "the number of different sums", all.stream().map(Seen::bits).distinct().count(), 1L);
    return all;
  }

  private static Seen reduce(
      Communicator comm, Foreign foreign, Kind kind, List<StepList> launched) {
    SplittableRandom random = new SplittableRandom(comm.rank());
    // More than goes to every peer in one message, which is always staged.
    int count = 270_000 / Math.max(1, comm.size() - 1);
    long bytes = (long) count * Float.BYTES;
    float[] values = new float[count];
    for (int i = 0; i < count; i++) {
      values[i] = Math.scalb(random.nextFloat() - 0.5f, random.nextInt(20));
    }
    // Allocating and registering are collective, so a rank that needs neither takes a spare.
    Buffer buffer = comm.allocate(bytes + MOST_OFFSET);
    long start =
        kind == Kind.BUFFER
            ? buffer.address()
            : foreign.allocate(kind.allocator, bytes + MOST_OFFSET);
    long address = start + comm.rank() * 20L % MOST_OFFSET;
    long registered =
        kind.registered ? address : foreign.allocate(Foreign.Allocator.ORDINARY, bytes);
    try (Registration registration = comm.register(registered, bytes)) {
      foreign.write(address, MemorySegment.ofArray(values));
      launched.clear();
      Scripts.sum(comm, address, address, count, comm.stream());
      comm.await(comm.stream());
      foreign.read(address, MemorySegment.ofArray(values));
      return new Seen(
          Arrays.hashCode(values),
          comm.links().stream()
              .map(Link::kind)
              .allMatch(Set.of(LinkKind.DIRECT_DEVICE, LinkKind.IPC_DEVICE)::contains),
          kind.registered && registration.isInPlace(),
          launched.stream().anyMatch(InPlaceRules::offers),
          launched.stream().mapToInt(StepList::blocks).max().orElse(0));
    }
  }

  private static boolean offers(StepList list) {
    return list.tracks().stream()
        .flatMap(List::stream)
        .anyMatch(loop -> loop.when() == Loop.When.DIRECT);
  }

  /** The rank's platform, which notes each list that it launches. */
  private static Platform noting(Rank rank, List<StepList> launched) {
    Platform platform = ProcessSettings.around(rank.platform());
    Overlay.Replacement launch =
        (original, arguments) -> {
          launched.add((StepList) arguments[1]);
          return original.call(arguments);
        };
    return Overlay.ofPart(
        platform, Kernels.class, platform.kernels(), Map.of("launchSteps", launch));
  }
}

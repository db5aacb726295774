package dev.muster.conformance.rules;

import dev.muster.Communicator;
import dev.muster.Failure;
import dev.muster.Link;
import dev.muster.LinkKind;
import dev.muster.MusterException;
import dev.muster.Node;
import dev.muster.Result;
import dev.muster.SharedObject;
import dev.muster.Window;
import dev.muster.WindowOptions;
import dev.muster.conformance.lab.Job;
import dev.muster.conformance.lab.Lab;
import dev.muster.conformance.lab.Need;
import dev.muster.harness.Rank;
import dev.muster.harness.Run;
import dev.muster.harness.jobs.WindowJob;
import dev.muster.platform.IpcHandle;
import dev.muster.platform.Resource;
import dev.muster.sim.machine.Limits;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;

/** Section 14: the memory that a node shares. */
final class WindowRules {
  private static final List<Window.Kind> BETWEEN_PROCESSES =
      List.of(Window.Kind.MEMFD, Window.Kind.POSIX, Window.Kind.SYSTEM_V);
  private static final long SMALL = 5_000;

  private WindowRules() {}

  static List<Rule> all() {
    return List.of(
        Rule.of("14.1", Jobs.ANY, (lab, job) -> lab.pass(job, WindowRules::knowsItsNode)),
        Rule.of(
            "14.2",
            Jobs.SEVERAL,
            BETWEEN_PROCESSES,
            (lab, job, kind) -> shares(lab, job.asProcesses(), kind)),
        Rule.of(
            "14.3", Jobs.ANY, (lab, job) -> shares(lab, job.asThreads(), Window.Kind.ANONYMOUS)),
        Rule.of(
            "14.4", Jobs.SEVERAL_ON_GPUS, List.of(true, false), WindowRules::sharesDeviceMemory),
        Rule.of(
                "14.5",
                Jobs.SEVERAL,
                List.of(Window.Kind.MEMFD, Window.Kind.SYSTEM_V),
                WindowRules::getsHugePages)
            .needing(Need.HUGE_PAGES),
        Rule.of("14.6", Jobs.SEVERAL, (lab, job) -> getsHugePages(lab, job, Window.Kind.HUGETLBFS))
            .needing(Need.HUGETLBFS)
            .needing(Need.HUGE_PAGES),
        Rule.of("14.7", Jobs.ANY, (lab, job) -> lab.pass(job, WindowRules::onlyPrefersHugePages)),
        Rule.of("14.8", Jobs.SEVERAL, List.of(true, false), WindowRules::fetchesDescriptors),
        Rule.of(
            "14.9",
            Jobs.ANY,
            List.of(Window.Kind.POSIX, Window.Kind.MEMFD, Window.Kind.HUGETLBFS),
            WindowRules::saysWhatIsMissing),
        Rule.of("14.10", Jobs.SEVERAL, (lab, job) -> lab.pass(job, WindowRules::forcesTheNetwork)),
        Rule.of("14.11", Jobs.ANY, (lab, job) -> lab.pass(job, WindowRules::keepsHeapsApart)),
        Rule.of("14.12", Jobs.ANY, (lab, job) -> lab.pass(job, WindowRules::sharesObjects)),
        Rule.of("14.13", Jobs.SEVERAL, List.of("@mapped", "@holding"), WindowRules::noticesADeath));
  }

  private static WindowOptions of(Window.Kind kind) {
    return WindowOptions.defaults().kind(kind);
  }

  private static void knowsItsNode(Rank rank) throws InterruptedException {
    try (Communicator comm = rank.join()) {
      Node node = comm.node();
      Expect.equal(
          "the members",
          node.members(),
          Scripts.ranksBelow(comm.size()).stream()
              .filter(other -> node.numberOf(other) == node.number())
              .toList());
      Expect.equal("this member", node.members().get(node.localRank()), comm.rank());
      Expect.equal("the leader", node.leaders().get(node.number()), node.members().getFirst());
      rank.sleep(Duration.ofMillis(3L * node.localRank()));
      long came = Scripts.now(rank);
      node.barrier();
      long left = Scripts.now(rank);
      List<byte[]> times = comm.allGather(ByteBuffer.allocate(Long.BYTES).putLong(came).array());
      node.members()
          .forEach(
              member ->
                  Expect.that(
                      ByteBuffer.wrap(times.get(member)).getLong() <= left,
                      "the barrier to wait for rank " + member));
    }
  }

  private static void shares(Lab lab, Job job, Window.Kind kind) {
    lab.pass(
        job,
        rank -> {
          try (Communicator comm = rank.join()) {
            MemorySegment own;
            try (Window window = comm.node().createWindow(SMALL, of(kind))) {
              Expect.equal("the kind", window.kind(), kind);
              Expect.equal("names that are left", Scripts.count(rank, Resource.NAME), 0L);
              comm.node()
                  .members()
                  .forEach(
                      member ->
                          Expect.that(
                              window.segment(member).isPresent(), "a segment of rank " + member));
              own = window.segment(comm.rank()).orElseThrow();
              operation(comm, window);
            }
            Expect.that(!own.scope().isAlive(), "a segment to be unusable after close");
          }
        });
  }

  /** Each rank puts to every rank that it reaches, in a slot of its own, and checks what came. */
  private static void operation(Communicator comm, Window window) {
    Node node = comm.node();
    int slot = 101;
    byte[] all = new byte[(int) SMALL];
    window.get(comm.rank(), 0, MemorySegment.ofArray(all));
    Expect.equal("a new segment", all, new byte[all.length]);
    long own = window.address(comm.rank()).orElseThrow();
    Expect.equal("the misalignment", own % Window.ALIGNMENT, 0L);
    window.selfTest();
    window.put(
        comm.rank(), SMALL - slot, MemorySegment.ofArray(DataRules.pattern(comm.rank(), slot)));
    List<Integer> reached =
        node.members().stream().filter(member -> window.address(member).isPresent()).toList();
    for (int member : reached) {
      window.put(member, (long) node.localRank() * slot, SMALL - slot, slot);
      window.signal(member);
    }
    for (int member : reached) {
      window.awaitSignal(member);
      byte[] came = new byte[slot];
      window.get(
          comm.rank(), (long) node.members().indexOf(member) * slot, MemorySegment.ofArray(came));
      Expect.equal("the put of rank " + member, came, DataRules.pattern(member, slot));
      window.get(member, SMALL - slot, MemorySegment.ofArray(came));
      Expect.equal("the get from rank " + member, came, DataRules.pattern(member, slot));
      if (member != comm.rank()) {
        Expect.equal(
            "a translation",
            window.translate(own + 7, member),
            OptionalLong.of(window.address(member).orElseThrow() + 7));
      }
    }
  }

  private static void sharesDeviceMemory(Lab lab, Job job, boolean cuMem) {
    lab.pass(
        cuMem ? job : job.asProcesses(),
        rank -> {
          try (Communicator comm = rank.join(cuMem ? rank.options() : rank.options().cuMem(false));
              Window window = comm.node().createWindow(SMALL)) {
            Expect.that(
                cuMem ? window.kind().isOnDevice() : window.kind() == Window.Kind.DEVICE_IPC,
                "device memory, not " + window.kind());
            for (Link link : comm.links()) {
              boolean onDevice =
                  link.kind() == LinkKind.DIRECT_DEVICE || link.kind() == LinkKind.IPC_DEVICE;
              Expect.equal(
                  "whether " + link + " is mapped",
                  window.address(link.to()).isPresent(),
                  onDevice || link.to() == comm.rank());
            }
            operation(comm, window);
            Window staging = window.staging().orElseThrow();
            Expect.equal("the staging heap", staging.available(), SMALL);
            window.get(comm.rank(), 0, staging.segment(comm.rank()).orElseThrow());
            byte[] last =
                staging
                    .segment(comm.rank())
                    .orElseThrow()
                    .asSlice(SMALL - 101)
                    .toArray(ValueLayout.JAVA_BYTE);
            Expect.equal("what was staged", last, DataRules.pattern(comm.rank(), 101));
          }
        });
  }

  private static void getsHugePages(Lab lab, Job job, Window.Kind kind) {
    Job placed =
        job.site()
            .model()
            .map(
                machine ->
                    job.on(machine.withLimits(Limits.DEFAULTS.withHugePages(job.ranks())))
                        .onDevices(job.devices()::get))
            .orElse(job);
    lab.pass(
        placed.asProcesses(),
        rank -> {
          try (Communicator comm = rank.join();
              Window window =
                  comm.node()
                      .createWindow(SMALL, of(kind).hugePages(WindowOptions.HugePages.REQUIRE))) {
            Expect.that(window.pageSize() > rank.platform().memory().pageSize(), "huge pages");
            operation(comm, window);
          }
        });
  }

  private static void onlyPrefersHugePages(Rank rank) {
    WindowOptions options =
        of(Window.Kind.HUGETLBFS).directory("/proc").hugePages(WindowOptions.HugePages.PREFER);
    try (Communicator comm = rank.join();
        Window window = comm.node().createWindow(SMALL, options)) {
      Expect.equal("the kind", window.kind(), Window.Kind.MEMFD);
      Expect.equal("the page size", window.pageSize(), rank.platform().memory().pageSize());
      operation(comm, window);
    }
  }

  private static void fetchesDescriptors(Lab lab, Job job, boolean refused) {
    Job apart = job.asProcesses().with(Job.Trait.RECORDED);
    var played =
        lab.ask(
            refused ? apart.faultingAll("pidfd_getfd:1=EPERM") : apart,
            rank -> {
              try (Communicator comm = rank.join();
                  Window window =
                      comm.node()
                          .createWindow(
                              SMALL, of(Window.Kind.MEMFD).passing(Window.Passing.PIDFD_GETFD))) {
                operation(comm, window);
                return window.passing().orElseThrow();
              }
            });
    boolean allowed =
        played.run().traceEvents().stream()
            .noneMatch(
                call -> call.point().startsWith("pidfd_") && call.result().contains("failed"));
    Expect.that(Scripts.calls(played.run()).contains("pidfd_open"), "descriptors to be fetched");
    Expect.equal(
        "the ways",
        Set.copyOf(played.answers()),
        Set.of(allowed ? Window.Passing.PIDFD_GETFD : Window.Passing.SCM_RIGHTS));
  }

  /** No machine has 64 TiB to spare. */
  private static void saysWhatIsMissing(Lab lab, Job job, Window.Kind kind) {
    lab.pass(
        job,
        rank -> {
          try (Communicator comm = rank.join()) {
            long bytes = 1L << 46;
            try {
              comm.barrier();
            } catch (MusterException early) {
              // A rank that was quicker has already found out.
              Expect.equal("the code", early.code(), Result.SYSTEM_ERROR);
            }
            Failure failure =
                Expect.fails(Result.SYSTEM_ERROR, () -> comm.node().createWindow(bytes, of(kind)));
            Expect.says(
                failure.detail(),
                bytes * comm.node().members().size() + " bytes are needed",
                " are free");
          }
        });
  }

  private static void forcesTheNetwork(Rank rank) {
    try (Communicator comm = rank.join();
        Window window =
            comm.node().createWindow(SMALL, WindowOptions.defaults().forceNetwork(true))) {
      int other = (comm.rank() + 1) % comm.size();
      Expect.equal("the address", window.address(other), OptionalLong.empty());
      Expect.equal(
          "the translation",
          window.translate(window.address(comm.rank()).orElseThrow(), other),
          OptionalLong.empty());
      Expect.fails(Result.INVALID_ARGUMENT, () -> window.put(other, 0, 0, 1));
      operation(comm, window);
    }
  }

  private static void keepsHeapsApart(Rank rank) {
    try (Communicator comm = rank.join();
        Window window = comm.node().createWindow(1024);
        Communicator half = comm.split(comm.rank() % 2, -comm.rank())) {
      Expect.equal(
          "the blocks", List.of(window.allocate(1), window.allocate(65)), List.of(0L, 64L));
      try (Window view = half.node().view(window, 256)) {
        Expect.equal("the own segment", view.address(half.rank()), window.address(comm.rank()));
        view.selfTest();
        Expect.equal("the view's block", view.allocate(256), 768L);
        Expect.fails(Result.INVALID_ARGUMENT, () -> window.allocate(577));
        Expect.equal("an exact fit", window.allocate(576), 192L);
      }
      window.reset();
      Expect.equal("the room after a reset", window.available(), 1024L);
    }
  }

  @SuppressWarnings("try") // Closing before opening is what is tried.
  private static void sharesObjects(Rank rank) {
    String name = HexFormat.of().toHexDigits(Arrays.hashCode(rank.id().bytes()));
    try (Communicator comm = rank.join();
        SharedObject.Array<SharedObject.SizedHandle> array =
            comm.node().sharedSizedHandles(name, 72L * comm.size() + 71)) {
      array.close();
      Expect.that(array.segment().isEmpty(), "no memory before open");
      array.open();
      Expect.equal("names that are left", Scripts.count(rank, Resource.NAME), 0L);
      Expect.equal("the length", array.length(), (long) comm.size());
      Expect.fails(Result.INVALID_USAGE, array::open);
      array.set(comm.rank(), handle(comm.rank()));
      comm.node().barrier();
      comm.node()
          .members()
          .forEach(member -> Expect.equal("an element", array.get(member), handle(member)));
    }
  }

  private static SharedObject.SizedHandle handle(int rank) {
    return new SharedObject.SizedHandle(
        IpcHandle.of(DataRules.pattern(rank, IpcHandle.BYTES)), (5L << 32) + rank);
  }

  private static void noticesADeath(Lab lab, Job job, String point) {
    Run run =
        lab.run(
            job.asProcesses().faulting(0, point + "=kill"),
            rank -> {
              new WindowJob(SMALL, of(Window.Kind.POSIX)).run(rank);
            });
    Expect.promisesKept(run);
    Expect.equal("what the dead rank left", run.orphans(), List.of());
    List<Failure> failures =
        run.outcomes().stream().flatMap(outcome -> outcome.failure().stream()).toList();
    Expect.that(!failures.isEmpty(), "a peer to fail");
    failures.forEach(failure -> Expect.blames(failure, 0));
  }
}

package dev.muster.conformance.rules;

import static dev.muster.harness.RunAssert.assertThatRun;

import dev.muster.Communicator;
import dev.muster.Link;
import dev.muster.LinkKind;
import dev.muster.Result;
import dev.muster.conformance.lab.Job;
import dev.muster.conformance.lab.JobResult;
import dev.muster.conformance.lab.Lab;
import dev.muster.conformance.lab.Need;
import dev.muster.conformance.lab.Route;
import dev.muster.harness.Outcome;
import dev.muster.harness.Run;
import dev.muster.platform.Platform;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Section 11: one container for each rank. */
final class ContainerRules {
  /** More than a container's {@code /dev/shm} holds. */
  private static final long LARGE = 65L << 20;

  private ContainerRules() {}

  static List<Rule> all() {
    return Stream.of(
            Rule.of("11.1", Jobs.SEVERAL, ContainerRules::meetInASharedDirectory),
            Rule.of("11.2", Jobs.SEVERAL, ContainerRules::nameTheRemedyWithoutOne),
            Rule.of("11.3", Jobs.SEVERAL, ContainerRules::needNoRoomInShm),
            Rule.of("11.4", Jobs.SEVERAL, ContainerRules::fallBackToShm))
        .map(rule -> rule.needing(Need.CONTAINERS))
        .toList();
  }

  private static Job contained(Job job) {
    return job.asProcesses().with(Job.Trait.CONTAINED);
  }

  private static Job pairThroughHostMemory(Job job) {
    return contained(job.withRanks(job.specs().subList(0, 2)))
        .with(Job.Trait.IN_DIRECTORY)
        .by(Route.PLAIN_HOST);
  }

  private static void meetInASharedDirectory(Lab lab, Job job) {
    JobResult<String> played =
        lab.ask(
            contained(job).with(Job.Trait.IN_DIRECTORY),
            rank -> {
              Scripts.standard(rank);
              Platform platform = rank.platform();
              return platform.storage().readText("/proc/sys/kernel/hostname").orElseThrow()
                  + platform.self().pid();
            });
    Expect.equal("the different host names and pids", Set.copyOf(played.answers()).size(), 1);
    for (Link link : LinkRules.links(played.run())) {
      boolean crosses = link.kind() == LinkKind.IPC_DEVICE || link.kind() == LinkKind.SHARED_HOST;
      Expect.equal("that " + link + " crosses processes", crosses, link.from() != link.to());
    }
  }

  private static void nameTheRemedyWithoutOne(Lab lab, Job job) {
    lab.pass(
        contained(job).within(Duration.ofMillis(300)),
        rank ->
            Expect.says(
                Expect.fails(Result.TIMEOUT, rank::join).message(),
                "never came",
                "MUSTER_SOCKET_DIR"));
  }

  private static void needNoRoomInShm(Lab lab, Job job) {
    lab.pass(
        pairThroughHostMemory(job),
        rank -> {
          try (Communicator comm = rank.join(rank.options().bufferSize(LARGE))) {
            Scripts.reduce(comm);
            long total = rank.platform().storage().space("/dev/shm").total();
            Expect.equal("the size of /dev/shm", total, 64L << 20);
          }
        });
  }

  private static void fallBackToShm(Lab lab, Job job) {
    Job confined = pairThroughHostMemory(job).faultingAll("memfd_create:1+=ENOSYS");
    lab.pass(confined, Scripts::standard);
    Run full =
        lab.run(
            confined,
            rank -> {
              try (Communicator comm = rank.join(rank.options().bufferSize(LARGE))) {
                // A CPU rank has no use for so large a link buffer.
                comm.allocate(LARGE).close();
              }
            });
    Expect.promisesKept(full);
    assertThatRun(full)
        .said("SYSTEM_ERROR", "bytes are needed in /dev/shm", "are free", "--shm-size");
    Expect.that(
        full.outcomes().stream().noneMatch(Outcome::succeeded), "every rank to fail: " + full);
  }
}

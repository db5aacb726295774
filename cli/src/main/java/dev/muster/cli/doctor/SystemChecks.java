package dev.muster.cli.doctor;

import dev.muster.cli.doctor.survey.NetworkSurvey;
import dev.muster.cli.doctor.survey.Survey;
import dev.muster.cli.doctor.survey.SystemSurvey;
import dev.muster.core.NetworkReport;
import dev.muster.platform.Storage;
import dev.muster.sim.machine.Limits;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Judges what Linux offers. */
final class SystemChecks {
  /** A host that meets 128 ranks holds a few descriptors for each. */
  private static final long ENOUGH_DESCRIPTORS = 1024;

  private static final long ENOUGH_SHM = 256L << 20;
  private static final long ENOUGH_LOCKED = 64L << 20;

  private SystemChecks() {}

  static List<Check> of(Survey survey) {
    SystemSurvey system = survey.system();
    return List.of(
        memfd(system),
        shm(system),
        hugePages(system),
        descriptors(system),
        lockedMemory(system),
        namespaces(system),
        networks(system),
        networkInUse(survey.network()),
        settings(system),
        survey
            .onCpus()
            .failure()
            .map(failure -> Check.failed("job on CPUs", failure))
            .orElseGet(
                () -> Check.passed("job on CPUs", "2 ranks met over a socket and shared memory")));
  }

  private static Check memfd(SystemSurvey system) {
    return system
        .memfdError()
        .map(
            e ->
                Check.warning(
                    "memfd",
                    e.getMessage() + ", so shared memory counts against /dev/shm",
                    "Allow memfd_create in the seccomp profile, or make /dev/shm large."))
        .orElseGet(() -> Check.passed("memfd", "works, so Muster needs no room in /dev/shm"));
  }

  private static Check shm(SystemSurvey system) {
    String name = "/dev/shm";
    String remedy =
        "Start the container with --shm-size=1g or --ipc=host; in Kubernetes, mount an emptyDir with medium: Memory there.";
    boolean needed = system.memfdError().isPresent();
    if (system.shm().isEmpty()) {
      return new Check(
          name, needed ? Check.Status.FAILED : Check.Status.WARNING, "not there", remedy);
    }
    Storage.Space space = system.shm().get();
    String detail = Wording.size(space.free()) + " free of " + Wording.size(space.total());
    return space.free() >= ENOUGH_SHM
        ? Check.passed(name, detail)
        : Check.warning(
            name,
            detail
                + (needed
                    ? ", which large jobs will fill"
                    : ", which NCCL and data loaders may fill"),
            remedy);
  }

  private static Check hugePages(SystemSurvey system) {
    String name = "huge pages";
    if (system.hugePages().isEmpty()) {
      return Check.skipped(name, "/proc/meminfo does not list them");
    }
    SystemSurvey.HugePages pool = system.hugePages().get();
    String detail =
        pool.free() + " free of " + pool.total() + ", " + Wording.size(pool.bytesEach()) + " each";
    return pool.total() > 0 && pool.free() == 0
        ? Check.warning(name, detail, "Stop what holds them, or raise vm.nr_hugepages with sysctl.")
        : Check.passed(
            name,
            pool.total() == 0
                ? "none reserved (vm.nr_hugepages); Muster does not need them"
                : detail);
  }

  private static Check descriptors(SystemSurvey system) {
    String name = "descriptor limit";
    return system
        .descriptors()
        .map(
            limit ->
                limit >= ENOUGH_DESCRIPTORS
                    ? Check.passed(name, limit == Limits.UNLIMITED ? "unlimited" : limit.toString())
                    : Check.warning(
                        name,
                        limit + ", and each rank holds some for each of its peers",
                        "Raise it with `ulimit -n 65536`, or Docker's --ulimit nofile=65536."))
        .orElseGet(() -> Check.skipped(name, "/proc/self/limits does not say"));
  }

  private static Check lockedMemory(SystemSurvey system) {
    String name = "locked memory limit";
    if (system.lockedBytes().isEmpty()) {
      return Check.skipped(name, "/proc/self/limits does not say");
    }
    long limit = system.lockedBytes().get();
    String detail = limit == Limits.UNLIMITED ? "unlimited" : Wording.size(limit);
    return limit >= ENOUGH_LOCKED
        ? Check.passed(name, detail)
        : Check.warning(
            name,
            detail + ", which is little for RDMA",
            "Raise it with `ulimit -l unlimited`, or Docker's --ulimit memlock=-1.");
  }

  private static Check namespaces(SystemSurvey system) {
    if (system.namespaces().isEmpty()) {
      return Check.skipped("namespaces", "/proc/self/ns cannot be read");
    }
    String where =
        system.inContainer()
            ? "; in a container: ranks in another need the same net namespace, or MUSTER_SOCKET_DIR on a shared volume"
            : "";
    return Check.passed("namespaces", String.join(" ", system.namespaces().values()) + where);
  }

  private static Check networks(SystemSurvey system) {
    String detail =
        system.networks().stream()
            .filter(network -> network.up() || network.rdma())
            .map(
                network ->
                    network.name()
                        + (network.rdma() ? " (RDMA)" : "")
                        + (!network.up()
                            ? " down"
                            : network.speed().isEmpty() ? "" : " " + network.speed()))
            .collect(Collectors.joining(", "));
    if (system.networks().stream().anyMatch(network -> network.rdma() && !network.up())) {
      return Check.warning(
          "networks",
          detail,
          "If those ports are meant to be used, check their cables and the subnet manager with ibstat.");
    }
    return Check.passed(
        "networks", detail.isEmpty() ? "loopback only, which is enough for one host" : detail);
  }

  private static Check settings(SystemSurvey system) {
    List<String> set = new ArrayList<>();
    system.settings().forEach((name, value) -> set.add(name + "=" + value));
    system
        .files()
        .forEach(
            (path, lines) ->
                lines.lines().forEach(line -> set.add(line.strip() + " (" + path + ")")));
    return Check.passed(
        "settings", set.isEmpty() ? "all at their defaults" : String.join(", ", set));
  }

  private static Check networkInUse(NetworkSurvey network) {
    if (network.failure().isPresent()) {
      // Jobs on one host do not need it.
      return Check.failed("network in use", network.failure().get()).atMostAWarning();
    }
    NetworkReport chosen = network.chosen().orElseThrow();
    String detail =
        Stream.concat(
                Stream.of(chosen.name() + ": " + chosen.description()), chosen.notes().stream())
            .collect(Collectors.joining("; "));
    return Check.passed("network in use", detail);
  }
}

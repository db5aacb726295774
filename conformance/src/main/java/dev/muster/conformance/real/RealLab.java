package dev.muster.conformance.real;

import dev.muster.MusterException;
import dev.muster.UniqueId;
import dev.muster.conformance.lab.Equipment;
import dev.muster.conformance.lab.Job;
import dev.muster.conformance.lab.Lab;
import dev.muster.conformance.lab.Need;
import dev.muster.conformance.lab.Order;
import dev.muster.conformance.lab.Played;
import dev.muster.conformance.lab.Question;
import dev.muster.conformance.lab.Site;
import dev.muster.conformance.worker.Census;
import dev.muster.cuda.HostBackend;
import dev.muster.harness.Breach;
import dev.muster.harness.Run;
import dev.muster.harness.process.Audit;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Runs jobs in real processes, which it keeps from one job to the next. Beside Muster's ledger it
 * counts what Linux and the driver say that they hold.
 */
public final class RealLab implements Lab {
  private static final int MAX_RANKS = 4;

  /** Each has a context on a GPU, which takes half a gigabyte. */
  private static final int MAX_WORKERS = 16;

  /** Growth that does not come back is a one-time cost, or another program's. */
  private static final int REPEATS = 4;

  private static final int RECOUNTS = 25;
  private static final Duration RECOUNT_GAP = Duration.ofMillis(20);

  private final boolean onGpus;
  private final SecureRandom random = new SecureRandom();
  private final LinkedHashMap<Worker.Kind, Worker> workers = new LinkedHashMap<>();
  private final Equipment equipment;
  private final Optional<String> noNamespaces;
  private final Optional<String> noHosts = Hosts.refusal();
  private final Set<Integer> cut = new HashSet<>();
  private @Nullable Hosts hosts;

  private record Counted<T>(Played<T> played, List<String> growth) {}

  private RealLab(boolean onGpus, List<Integer> ordinals) throws InterruptedException {
    this.onGpus = onGpus;
    try {
      Worker first = worker(new Worker.Kind(0, Map.of(), false, false));
      this.noNamespaces = Namespaces.refusal();
      this.equipment =
          Worker.askAll(List.of(first), RankProcess::survey).getFirst().using(ordinals);
    } catch (RuntimeException | InterruptedException e) {
      close();
      throw e;
    }
  }

  /** A lab for the host backend. */
  public static RealLab onCpus() throws InterruptedException {
    return new RealLab(false, List.of());
  }

  /**
   * A lab for these GPUs, or for all if none is named.
   *
   * @throws MusterException without a usable driver
   * @throws IllegalArgumentException if there is no such GPU
   */
  public static RealLab onGpus(List<Integer> ordinals) throws InterruptedException {
    return new RealLab(true, ordinals);
  }

  @Override
  public Equipment equipment() {
    return equipment;
  }

  @Override
  public Optional<String> lacks(Need need) {
    return switch (need) {
      case HUGE_PAGES ->
          unlessFound(
              "/proc/meminfo",
              "HugePages_Free: +([89]|\\d{2,})\\n",
              "needs 8 free huge pages (vm.nr_hugepages)");
      case HUGETLBFS -> unlessFound("/proc/self/mounts", " hugetlbfs ", "needs a hugetlbfs mount");
      case CONTAINERS -> noNamespaces;
      case HOSTS -> noHosts;
      case ONE_HOST -> Optional.empty();
      case MADE_TO_ORDER ->
          Optional.of("needs a machine made to order, which only the simulator has");
      case GPU, SECOND_GPU, NVML -> equipment.lacks(need);
    };
  }

  @Override
  public List<Site> sites() {
    return List.of(new Site(Optional.empty(), equipment.gpus()));
  }

  @Override
  public int maxRanks() {
    return MAX_RANKS;
  }

  @Override
  public boolean isSimulated() {
    return false;
  }

  @Override
  public <T> Played<T> play(Job job, Question<T> question) {
    try {
      Counted<T> counted = count(job, question);
      for (int n = 1; n < REPEATS && !counted.growth().isEmpty(); n++) {
        counted = count(job, question);
      }
      return withLeaks(counted);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new CancellationException("the suite was interrupted");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } catch (MusterException e) {
      // The others may still owe an answer.
      close();
      throw e;
    }
  }

  @Override
  public void close() {
    workers.values().forEach(Worker::kill);
    workers.values().forEach(Worker::close);
    workers.clear();
    if (hosts != null) {
      hosts.close();
      hosts = null;
    }
  }

  private <T> Counted<T> count(Job job, Question<T> question)
      throws InterruptedException, IOException {
    List<Worker> crew = crewFor(job);
    Census before = census(crew);
    Played<T> played = take(job, question, crew);
    cut.forEach(host -> hosts().repair(host));
    cut.clear();
    if (!played.run().breaches().isEmpty()) {
      return new Counted<>(played, List.of());
    }
    if (onGpus && !crew.stream().allMatch(Worker::isAlive)) {
      // The driver leaves files of its own when a process is killed.
      before = before.without(Census.Kind.SHM_ENTRIES);
    }
    // With the dead replaced, all that they held must have come back.
    crew = crewFor(job);
    List<String> growth = census(crew).growthSince(before);
    for (int n = 1; n < RECOUNTS && !growth.isEmpty(); n++) {
      Thread.sleep(RECOUNT_GAP);
      growth = census(crew).growthSince(before);
    }
    return new Counted<>(played, growth);
  }

  private <T> Played<T> take(Job job, Question<T> question, List<Worker> crew)
      throws InterruptedException, IOException {
    byte[] secret = new byte[UniqueId.SECRET_BYTES];
    random.nextBytes(secret);
    UniqueId id = UniqueId.withSecret(secret);
    if (!job.is(Job.Trait.IN_DIRECTORY)) {
      return new Take<>(job, Order.of(job, "", question), crew, this::cutOff).play(id);
    }
    // Not java.io.tmpdir, which may be too long for a socket's path.
    Path directory = Files.createTempDirectory(Path.of("/tmp"), "muster");
    try {
      return new Take<>(job, Order.of(job, directory.toString(), question), crew, this::cutOff)
          .play(id);
    } finally {
      try (Stream<Path> left = Files.list(directory)) {
        for (Path file : left.toList()) {
          Files.delete(file);
        }
      }
      Files.delete(directory);
    }
  }

  private List<Worker> crewFor(Job job) throws InterruptedException {
    List<Worker> crew = new ArrayList<>();
    for (int process = 0; process < job.layout().processCount(); process++) {
      crew.add(
          worker(
              new Worker.Kind(
                  process,
                  job.variablesOf(process),
                  job.is(Job.Trait.CONTAINED),
                  job.is(Job.Trait.ACROSS_HOSTS))));
    }
    while (workers.size() > Math.max(MAX_WORKERS, crew.size())) {
      workers.pollFirstEntry().getValue().close();
    }
    for (int process = 0; process < crew.size(); process++) {
      List<Integer> devices =
          job.layout().ranksIn(process).stream().map(job.devices()::get).toList();
      crew.get(process).send(worker -> worker.prepare(devices));
    }
    Worker.awaitAll(crew);
    return crew;
  }

  /** The last in {@link #workers} is the latest used. */
  private Worker worker(Worker.Kind kind) {
    Worker known = workers.remove(kind);
    Worker worker =
        known != null && known.isAlive()
            ? known
            : new Worker(kind, onGpus, command -> housed(kind, command));
    workers.put(kind, worker);
    return worker;
  }

  private List<String> housed(Worker.Kind kind, List<String> command) {
    if (kind.hosted()) {
      return hosts().around(kind.process() % 2, command);
    }
    return kind.contained() ? Namespaces.around(command) : command;
  }

  private void cutOff(int host) {
    hosts().cut(host);
    cut.add(host);
  }

  private Hosts hosts() {
    try {
      hosts = hosts != null ? hosts : Hosts.make(2);
      return hosts;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static Census census(List<Worker> crew) throws InterruptedException {
    return Census.total(Worker.askAll(crew, RankProcess::census));
  }

  private static <T> Played<T> withLeaks(Counted<T> counted) {
    Run run = counted.played().run();
    List<Breach> breaches = new ArrayList<>(run.audit().breaches());
    counted.growth().forEach(growth -> breaches.add(new Breach(Breach.Kind.LEAK, growth)));
    Audit audit = new Audit(breaches, run.audit().names(), "");
    return new Played<>(
        new Run(run.trial(), run.layout(), run.timeout(), run.processes(), audit),
        counted.played().answers());
  }

  private static Optional<String> unlessFound(String file, String pattern, String reason) {
    String text = HostBackend.platform().storage().readText(file).orElse("");
    return Optional.of(reason).filter(_ -> !Pattern.compile(pattern).matcher(text).find());
  }
}

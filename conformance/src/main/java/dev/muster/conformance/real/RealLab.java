package dev.muster.conformance.real;

import dev.muster.MusterException;
import dev.muster.conformance.lab.Equipment;
import dev.muster.conformance.lab.Job;
import dev.muster.conformance.lab.JobOrder;
import dev.muster.conformance.lab.JobResult;
import dev.muster.conformance.lab.Lab;
import dev.muster.conformance.lab.Need;
import dev.muster.conformance.lab.ProcessSettings;
import dev.muster.conformance.lab.Question;
import dev.muster.conformance.lab.Site;
import dev.muster.cuda.HostBackend;
import dev.muster.harness.real.RankProcess;
import dev.muster.harness.real.RankProcesses;
import dev.muster.harness.real.RealJob;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.apache.commons.io.file.PathUtils;
import org.jspecify.annotations.Nullable;

/**
 * Runs jobs in real processes, which it keeps from one job to the next. Beside Muster's ledger it
 * counts what Linux and the driver say that they hold.
 */
public final class RealLab implements Lab {
  private static final int MAX_RANKS = 4;

  private final RankProcesses processes;
  private final Equipment equipment;
  private final Optional<String> noNamespaces;
  private final Optional<String> noHosts = Hosts.refusal();
  private final Set<Integer> cut = new HashSet<>();
  private @Nullable Hosts hosts;

  private RealLab(boolean onGpus, List<Integer> ordinals) throws InterruptedException {
    this.processes = new RankProcesses(onGpus);
    try {
      this.noNamespaces = Namespaces.refusal();
      this.equipment =
          processes
              .ask(
                  new RealJob.Launch(0, Map.of(), List.of()),
                  platform -> SiteSurvey.of(platform, onGpus))
              .using(ordinals);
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
  public <T> JobResult<T> play(Job job, Question<T> question) {
    if (!job.is(Job.Trait.IN_DIRECTORY)) {
      return play(job, JobOrder.of(job, "", question));
    }
    try {
      // Not java.io.tmpdir, which may be too long for a socket's path.
      Path directory = Files.createTempDirectory(Path.of("/tmp"), "muster");
      try {
        return play(job, JobOrder.of(job, directory.toString(), question));
      } finally {
        PathUtils.deleteDirectory(directory);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public void close() {
    processes.close();
    if (hosts != null) {
      hosts.close();
      hosts = null;
    }
  }

  @SuppressWarnings("unchecked") // The answers are the question's.
  private <T> JobResult<T> play(Job job, JobOrder<T> order) {
    RealJob real =
        new RealJob(
            job.layout(),
            IntStream.range(0, job.layout().processCount())
                .mapToObj(
                    process ->
                        new RealJob.Launch(process, job.variablesOf(process), prefix(job, process)))
                .toList(),
            new RealJob.Program(
                IntStream.range(0, job.ranks()).mapToObj(order::optionsOf).toList(),
                rank -> RankProcess.answer(rank, order.ask(rank)),
                ProcessSettings::around),
            job.timeout(),
            RealJob.usualTimeLimit(job.timeout()),
            false,
            this::cutOff);
    RankProcesses.Finished finished = processes.run(real, job.trial(), this::repair);
    return new JobResult<>(finished.run(), (List<T>) finished.answers());
  }

  private List<String> prefix(Job job, int process) {
    if (job.is(Job.Trait.ACROSS_HOSTS)) {
      return hosts().around(process % 2, List.of());
    }
    return job.is(Job.Trait.CONTAINED) ? Namespaces.around(List.of()) : List.of();
  }

  private void repair() {
    cut.forEach(host -> hosts().repair(host));
    cut.clear();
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

  private static Optional<String> unlessFound(String file, String pattern, String reason) {
    String text = HostBackend.platform().storage().readText(file).orElse("");
    return Optional.of(reason).filter(_ -> !Pattern.compile(pattern).matcher(text).find());
  }
}

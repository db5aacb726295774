package dev.muster.conformance.lab;

import dev.muster.harness.Run;
import dev.muster.harness.Scenario;
import dev.muster.harness.worker.Serialization;
import dev.muster.sim.machine.Container;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.NvmlState;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentSkipListMap;

/** Runs jobs on the simulator, which also audits them. */
public final class SimLab implements Lab {
  private static final String DIRECTORY = "/shared";
  private static final int MAX_RANKS = 6;

  private final List<Site> sites;
  private final Equipment equipment;
  private final BackendFactory subject;

  private SimLab(List<Site> sites, Equipment equipment, BackendFactory subject) {
    this.sites = sites;
    this.equipment = equipment;
    this.subject = subject;
  }

  /** A lab with many kinds of machine, on which every rule applies. */
  public static SimLab varied() {
    List<Site> sites = HealthyMachines.machines().stream().map(Site::of).toList();
    String system = sites.size() + " simulated machines";
    return new SimLab(
        sites,
        new Equipment("sim", system, "CUDA 11.3 to 13.0", List.of(), true),
        BackendFactory.MUSTER);
  }

  /**
   * A lab with one machine, and of its GPUs these, or all if none is named.
   *
   * @throws IllegalArgumentException if it has no such GPU
   */
  public static SimLab on(Machine machine, List<Integer> ordinals) {
    String driver = machine.driver().release() + " (CUDA " + machine.driver().versionText() + ")";
    List<Device> gpus = Site.of(machine).gpus();
    Equipment equipment =
        new Equipment(
                "sim",
                "simulated " + machine.name(),
                gpus.isEmpty() ? "" : driver,
                gpus,
                machine.nvml() == NvmlState.WORKING)
            .using(ordinals);
    return new SimLab(
        List.of(new Site(Optional.of(machine), equipment.gpus())),
        equipment,
        BackendFactory.MUSTER);
  }

  /** The same lab for another backend. */
  public SimLab testing(BackendFactory other) {
    return new SimLab(sites, equipment, other);
  }

  @Override
  public Equipment equipment() {
    return equipment;
  }

  @Override
  public Optional<String> lacks(Need need) {
    return sites.size() > 1 ? Optional.empty() : equipment.lacks(need);
  }

  @Override
  public List<Site> sites() {
    return sites;
  }

  @Override
  public int maxRanks() {
    return MAX_RANKS;
  }

  @Override
  public boolean isSimulated() {
    return true;
  }

  @Override
  public <T> JobResult<T> play(Job job, Question<T> question) {
    String directory = job.is(Job.Trait.CONTAINED) ? DIRECTORY : "/tmp";
    JobOrder<T> order = JobOrder.of(job, job.is(Job.Trait.IN_DIRECTORY) ? directory : "", question);
    Map<Integer, T> answers = new ConcurrentSkipListMap<>();
    Run run =
        Scenario.of(rank -> answers.put(rank.index(), order.ask(rank)))
            .machine(housing(job))
            .layout(job.layout())
            .timeLimit(job.timeout().multipliedBy(2).plusSeconds(20))
            .optionsByRank(order::optionsOf)
            .backend(probed -> subject.open(ProcessSettings.around(probed), job.onGpus()))
            .run(job.trial());
    List<T> given = List.copyOf(answers.values());
    // What could not travel to a real process must not pass here, where most rules first run.
    var _ = Serialization.write(List.of(order, given));
    return new JobResult<>(run, given);
  }

  @Override
  public void close() {}

  private static Machine housing(Job job) {
    Machine machine = job.site().model().orElseThrow();
    for (int process = 0; process < job.layout().processCount(); process++) {
      if (job.is(Job.Trait.CONTAINED)) {
        Container own =
            Container.isolated("container " + process)
                .withHostname("muster")
                .withSharedDirectories(List.of(DIRECTORY));
        machine =
            machine
                .withContainer(own)
                .withProcess(process, setup -> setup.withContainer(own.name()));
      }
      for (Map.Entry<String, String> variable : job.variablesOf(process).entrySet()) {
        machine =
            machine.withProcess(
                process, setup -> setup.withVariable(variable.getKey(), variable.getValue()));
      }
    }
    return machine;
  }
}

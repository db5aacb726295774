package dev.muster.conformance.lab;

import dev.muster.harness.Layout;
import dev.muster.harness.Trial;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.probe.Detail;
import dev.muster.sim.machine.Machine;
import java.time.Duration;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiFunction;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Where a job's ranks run, and what happens to them.
 *
 * @param specs by rank
 * @param faults as {@link dev.muster.harness.fault.Fault#parse} reads them
 * @param variables by process, those that the driver reads as it starts
 * @param seed picks the schedule, where the lab has one to pick
 */
public record Job(
    Site site,
    List<RankSpec> specs,
    Route route,
    Duration timeout,
    List<String> faults,
    Set<Trait> traits,
    Map<Integer, Map<String, String>> variables,
    long seed) {

  /** So long that only a fault of Muster's makes a job wait for it, even on a busy machine. */
  public static final Duration TIMEOUT = Duration.ofSeconds(30);

  /** What else a job may ask of its lab. */
  public enum Trait {
    /** Its calls are recorded. */
    RECORDED,
    /** Its processes take turns on two hosts, and meet at a root. */
    ACROSS_HOSTS,
    /** It meets in a new directory, which all of its processes see. */
    IN_DIRECTORY,
    /** Each process has its own namespaces and a {@code /dev/shm} of 64 MB, and all one name. */
    CONTAINED
  }

  /** Numbers the processes from 0, in the order of their first ranks. */
  public Job {
    List<Integer> processes = specs.stream().map(RankSpec::process).distinct().toList();
    specs =
        specs.stream()
            .map(
                spec ->
                    new RankSpec(
                        processes.indexOf(spec.process()), spec.device(), spec.arrivalMillis()))
            .toList();
  }

  /** A job without faults. */
  public static Job of(Site site, List<RankSpec> specs, Route route, long seed) {
    return new Job(site, specs, route, TIMEOUT, List.of(), Set.of(), Map.of(), seed);
  }

  /** The number of ranks. */
  public int ranks() {
    return specs.size();
  }

  /** Which ranks share a process. */
  public Layout layout() {
    List<Integer> processes = specs.stream().map(RankSpec::process).toList();
    return is(Trait.ACROSS_HOSTS)
        ? new Layout(processes, processes.stream().distinct().map(process -> process % 2).toList())
        : new Layout(processes);
  }

  /** Each rank's ordinal. */
  public List<Integer> devices() {
    return specs.stream().map(RankSpec::device).toList();
  }

  /** Whether the job's backend is one for GPUs. */
  public boolean onGpus() {
    return !site.gpus().isEmpty();
  }

  /** Whether it has this trait. */
  public boolean is(Trait trait) {
    return traits.contains(trait);
  }

  /** The variables of one process. */
  public Map<String, String> variablesOf(int process) {
    return variables.getOrDefault(process, Map.of());
  }

  /** The same with these ranks. */
  public Job withRanks(List<RankSpec> others) {
    return new Job(site, others, route, timeout, faults, traits, variables, seed);
  }

  /** The same with only rank 0. */
  public Job alone() {
    return withRanks(specs.subList(0, 1));
  }

  /** The same with a process for each rank. */
  public Job asProcesses() {
    return withEachRank((rank, spec) -> new RankSpec(rank, spec.device(), spec.arrivalMillis()));
  }

  /** The same with four processes on two hosts. Ranks 0 and 2 share the first. */
  public Job onTwoHosts() {
    return withRanks(IntStream.range(0, 4).mapToObj(rank -> specs.get(rank % ranks())).toList())
        .asProcesses()
        .with(Trait.ACROSS_HOSTS);
  }

  /** The same with all ranks in one process. */
  public Job asThreads() {
    return withEachRank((_, spec) -> new RankSpec(0, spec.device(), spec.arrivalMillis()));
  }

  /** The same with the ordinal that this gives for each rank. */
  public Job onDevices(IntFunction<Integer> device) {
    return withEachRank(
        (rank, spec) -> new RankSpec(spec.process(), device.apply(rank), spec.arrivalMillis()));
  }

  /** The same on a machine that is {@linkplain Need#MADE_TO_ORDER made to order}. */
  public Job on(Machine machine) {
    Site other = Site.of(machine);
    return new Job(other, specs, route, timeout, faults, traits, variables, seed)
        .onDevices(rank -> rank % Math.max(1, other.gpus().size()));
  }

  /** The same by this route. */
  public Job by(Route other) {
    return new Job(site, specs, other, timeout, faults, traits, variables, seed);
  }

  /** The same with this time-out. */
  public Job within(Duration other) {
    return new Job(site, specs, route, other, faults, traits, variables, seed);
  }

  /** The same with one more fault, such as {@code mmap:2=ENOMEM}. */
  public Job faulting(int rank, String fault) {
    List<String> more = Stream.concat(faults.stream(), Stream.of(rank + ":" + fault)).toList();
    return new Job(site, specs, route, timeout, more, traits, variables, seed);
  }

  /** The same with this fault on every rank. */
  public Job faultingAll(String fault) {
    Job faulted = this;
    for (int rank = 0; rank < ranks(); rank++) {
      faulted = faulted.faulting(rank, fault);
    }
    return faulted;
  }

  /** The same with one more trait. */
  public Job with(Trait trait) {
    Set<Trait> more = EnumSet.of(trait);
    more.addAll(traits);
    return new Job(site, specs, route, timeout, faults, more, variables, seed);
  }

  /** The same with one variable, whose value this gives for each process. */
  public Job startedWith(String name, IntFunction<String> value) {
    Map<Integer, Map<String, String>> each = new TreeMap<>();
    specs.forEach(spec -> each.put(spec.process(), Map.of(name, value.apply(spec.process()))));
    return new Job(site, specs, route, timeout, faults, traits, each, seed);
  }

  /** The seed, the faults and what to record. */
  public Trial trial() {
    return new Trial(
        seed,
        faults.stream().map(Fault::parse).toList(),
        is(Trait.RECORDED) ? Detail.CALLS : Detail.VIOLATIONS);
  }

  @Override
  public String toString() {
    return "ranks %s on %s, route %s, schedule %d".formatted(specs, site, route, seed)
        + (faults.isEmpty() ? "" : ", faults " + faults)
        + (variables.isEmpty() ? "" : ", variables " + variables);
  }

  private Job withEachRank(BiFunction<Integer, RankSpec, RankSpec> change) {
    return withRanks(
        IntStream.range(0, ranks()).mapToObj(rank -> change.apply(rank, specs.get(rank))).toList());
  }
}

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
 * @param seats by rank
 * @param faults as {@link dev.muster.harness.fault.Fault#parse} reads them
 * @param variables by process, those that the driver reads as it starts
 * @param seed picks the schedule, where the lab has one to pick
 */
public record Job(
    Site site,
    List<Seat> seats,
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
    List<Integer> processes = seats.stream().map(Seat::process).distinct().toList();
    seats =
        seats.stream()
            .map(
                seat ->
                    new Seat(
                        processes.indexOf(seat.process()), seat.device(), seat.arrivalMillis()))
            .toList();
  }

  /** A job without faults. */
  public static Job of(Site site, List<Seat> seats, Route route, long seed) {
    return new Job(site, seats, route, TIMEOUT, List.of(), Set.of(), Map.of(), seed);
  }

  /** The number of ranks. */
  public int ranks() {
    return seats.size();
  }

  /** Which ranks share a process. */
  public Layout layout() {
    List<Integer> processes = seats.stream().map(Seat::process).toList();
    return is(Trait.ACROSS_HOSTS)
        ? new Layout(processes, processes.stream().distinct().map(process -> process % 2).toList())
        : new Layout(processes);
  }

  /** Each rank's ordinal. */
  public List<Integer> devices() {
    return seats.stream().map(Seat::device).toList();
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
  public Job seating(List<Seat> others) {
    return new Job(site, others, route, timeout, faults, traits, variables, seed);
  }

  /** The same with only rank 0. */
  public Job alone() {
    return seating(seats.subList(0, 1));
  }

  /** The same with a process for each rank. */
  public Job asProcesses() {
    return reseated((rank, seat) -> new Seat(rank, seat.device(), seat.arrivalMillis()));
  }

  /** The same with four processes on two hosts. Ranks 0 and 2 share the first. */
  public Job onTwoHosts() {
    return seating(IntStream.range(0, 4).mapToObj(rank -> seats.get(rank % ranks())).toList())
        .asProcesses()
        .with(Trait.ACROSS_HOSTS);
  }

  /** The same with all ranks in one process. */
  public Job asThreads() {
    return reseated((_, seat) -> new Seat(0, seat.device(), seat.arrivalMillis()));
  }

  /** The same with the ordinal that this gives for each rank. */
  public Job onDevices(IntFunction<Integer> device) {
    return reseated(
        (rank, seat) -> new Seat(seat.process(), device.apply(rank), seat.arrivalMillis()));
  }

  /** The same on a machine that is {@linkplain Need#MADE_TO_ORDER made to order}. */
  public Job on(Machine machine) {
    Site other = Site.of(machine);
    return new Job(other, seats, route, timeout, faults, traits, variables, seed)
        .onDevices(rank -> rank % Math.max(1, other.gpus().size()));
  }

  /** The same by this route. */
  public Job by(Route other) {
    return new Job(site, seats, other, timeout, faults, traits, variables, seed);
  }

  /** The same with this time-out. */
  public Job within(Duration other) {
    return new Job(site, seats, route, other, faults, traits, variables, seed);
  }

  /** The same with one more fault, such as {@code mmap:2=ENOMEM}. */
  public Job faulting(int rank, String fault) {
    List<String> more = Stream.concat(faults.stream(), Stream.of(rank + ":" + fault)).toList();
    return new Job(site, seats, route, timeout, more, traits, variables, seed);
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
    return new Job(site, seats, route, timeout, faults, more, variables, seed);
  }

  /** The same with one variable, whose value this gives for each process. */
  public Job startedWith(String name, IntFunction<String> value) {
    Map<Integer, Map<String, String>> each = new TreeMap<>();
    seats.forEach(seat -> each.put(seat.process(), Map.of(name, value.apply(seat.process()))));
    return new Job(site, seats, route, timeout, faults, traits, each, seed);
  }

  /** The seed, the faults and what to record. */
  public Trial trial() {
    return new Trial(
        seed,
        faults.stream().map(Fault::parse).toList(),
        is(Trait.RECORDED) ? Detail.CALLS : Detail.LEDGER);
  }

  @Override
  public String toString() {
    return "ranks %s on %s, route %s, schedule %d".formatted(seats, site, route, seed)
        + (faults.isEmpty() ? "" : ", faults " + faults)
        + (variables.isEmpty() ? "" : ", variables " + variables);
  }

  private Job reseated(BiFunction<Integer, Seat, Seat> change) {
    return seating(
        IntStream.range(0, ranks()).mapToObj(rank -> change.apply(rank, seats.get(rank))).toList());
  }
}

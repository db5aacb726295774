package dev.muster.conformance.network;

import dev.muster.MusterException;
import dev.muster.conformance.lab.Overlay;
import dev.muster.platform.NetPlugin;
import dev.muster.platform.Platform;
import dev.muster.platform.Plugins;
import dev.muster.sim.Report;
import dev.muster.sim.ScriptedPlugin;
import dev.muster.sim.SimulatedProcess;
import dev.muster.sim.Simulation;
import dev.muster.sim.machine.Machine;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;

/** One rank on each host of a simulation, which must end with nothing hung or left. */
final class SimulatedRanks {
  final Ranks ranks;
  final Simulation simulation;
  String root = "node0:29400";
  IntFunction<Map<String, String>> environment = _ -> Map.of();
  BiFunction<Integer, Platform, Platform> wrapper = (_, platform) -> platform;
  BiConsumer<Integer, Platform> afterwards = (_, _) -> {};
  Report report;
  private final int size;

  SimulatedRanks(int size, long seed) {
    this(size, builder -> builder.seed(seed));
  }

  SimulatedRanks(int size, long seed, ScriptedPlugin plugin) {
    this(size, builder -> builder.seed(seed).plugin("libnccl-net.so", plugin));
    environment = _ -> Map.of("NCCL_COLLNET_ENABLE", "1");
  }

  SimulatedRanks(int size, UnaryOperator<Simulation.Builder> settings) {
    this.size = size;
    ranks = new Ranks(size);
    simulation = settings.apply(Simulation.on(Machine.of("cluster", 1).withHosts(size))).build();
  }

  SimulatedRanks within(int seconds) {
    ranks.options = ranks.options.timeout(Duration.ofSeconds(seconds));
    return this;
  }

  /** Replaces a method of the plugin's table {@code net} or {@code collNet}, on these ranks. */
  <T> SimulatedRanks replacing(
      List<Integer> where, Class<T> type, String method, Overlay.Replacement with) {
    String table = type == NetPlugin.class ? "net" : "collNet";
    Overlay.Replacement find =
        (original, given) ->
            ((Optional<?>) original.call(given))
                .map(found -> Overlay.of(type, type.cast(found), Map.of(method, with)));
    BiFunction<Integer, Platform, Platform> earlier = wrapper;
    wrapper =
        (rank, bare) -> {
          Platform platform = earlier.apply(rank, bare);
          return where.contains(rank)
              ? Overlay.ofPart(platform, Plugins.class, platform.plugins(), Map.of(table, find))
              : platform;
        };
    return this;
  }

  List<String> stories(Ranks.Script script) {
    for (int index = 0; index < size; index++) {
      int rank = index;
      SimulatedProcess process =
          simulation.newProcess(rank, "rank " + rank, environment.apply(rank), rank);
      process.start(
          "main",
          () -> {
            ranks.runOnHost(rank, wrapper.apply(rank, process.platform()), root, script);
            afterwards.accept(rank, process.platform());
          });
    }
    report = simulation.run().requireClean();
    return ranks.stories();
  }

  Report succeed(Ranks.Script script) {
    stories(script);
    ranks.requireSuccess();
    return report;
  }

  MusterException failure(int rank) {
    return ranks.failures.get(rank);
  }

  long millis() {
    return simulation.nanoTime() / 1_000_000;
  }
}

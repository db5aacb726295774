package dev.muster.conformance.network;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.platform.Platform;
import dev.muster.sim.Report;
import dev.muster.sim.SimulatedProcess;
import dev.muster.sim.Simulation;
import dev.muster.sim.machine.Machine;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;

/** One transport on each host of a simulation, which must end with nothing hung or left. */
final class SimulatedPeers {
  final Peers peers;
  final Simulation simulation;
  IntFunction<Map<String, String>> environment = _ -> Map.of("NCCL_COLLNET_ENABLE", "1");
  BiFunction<Integer, Platform, Platform> wrapper = (_, platform) -> platform;
  BiConsumer<Integer, Platform> afterwards = (_, _) -> {};
  private final int size;

  SimulatedPeers(int size, long seed) {
    this(size, builder -> builder.seed(seed));
  }

  SimulatedPeers(int size, UnaryOperator<Simulation.Builder> settings) {
    this.size = size;
    peers = new Peers(size);
    simulation = settings.apply(Simulation.on(Machine.of("cluster", 1).withHosts(size))).build();
  }

  SimulatedPeers start(Peers.Script script) {
    for (int rank = 0; rank < size; rank++) {
      int index = rank;
      SimulatedProcess process =
          simulation.newProcess(rank, "rank " + rank, environment.apply(rank), rank);
      process.start(
          "main",
          () -> {
            peers.run(index, wrapper.apply(index, process.platform()), script);
            afterwards.accept(index, process.platform());
          });
    }
    return this;
  }

  List<String> stories(Peers.Script script) {
    start(script).simulation.run().requireClean();
    return peers.stories();
  }

  Report succeed(Peers.Script script) {
    Report report = start(script).simulation.run().requireClean();
    assertThat(peers.failures).isEmpty();
    assertThat(peers.refusals).isEmpty();
    return report;
  }
}

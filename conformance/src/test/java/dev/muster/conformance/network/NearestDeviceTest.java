package dev.muster.conformance.network;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.core.device.PciPlace;
import dev.muster.core.network.NearestDevice;
import dev.muster.core.network.NearestDevice.Card;
import dev.muster.core.network.NearestDevice.User;
import dev.muster.core.network.ib.IbNetwork;
import dev.muster.core.settings.Variables;
import dev.muster.platform.NetPlugin;
import dev.muster.platform.Platform;
import dev.muster.sim.SimulatedProcess;
import dev.muster.sim.Simulation;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.Nic;
import dev.muster.sim.machine.PciePath;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class NearestDeviceTest {
  @ParameterizedTest
  @ValueSource(strings = {"dgx1-v100", "dgx-a100", "dgx-h100"})
  void inAnyOrderOfGpusEachRankHasANearestCardAndAllCardsAreUsedAlike(String preset) {
    Machine machine = Machine.preset(preset);
    List<Nic> nics = machine.wiring().nics();
    List<Card> cards = new ArrayList<>();
    List<User> users = new ArrayList<>();
    Simulation simulation = Simulation.on(machine).build();
    SimulatedProcess process = simulation.newProcess();
    process.start(
        "main",
        () -> {
          Platform platform = process.platform();
          NetPlugin net =
              IbNetwork.find(platform, new Variables(platform), () -> "", _ -> {}).orElseThrow();
          for (int device = 0; device < net.devices(); device++) {
            cards.add(Card.of(platform.storage(), net.properties(device)));
          }
          for (int gpu = 0; gpu < machine.gpus().size(); gpu++) {
            users.add(
                new User(PciPlace.ofGpu(platform.storage(), machine.gpus().get(gpu).busId()), gpu));
          }
        });
    simulation.run().requireClean();

    for (int seed = 0; seed < 20; seed++) {
      Collections.shuffle(users, new Random(seed));
      int[] load = new int[nics.size()];
      for (int rank = 0; rank < users.size(); rank++) {
        int gpu = users.get(rank).turn();
        int card = NearestDevice.of(cards, users, rank);
        List<PciePath> paths = nics.stream().map(nic -> nic.paths().get(gpu)).toList();
        assertThat(paths.get(card)).isEqualTo(Collections.min(paths));
        load[card]++;
      }
      assertThat(load).containsOnly(users.size() / nics.size());
    }
  }

  @Test
  void aRankWithNoPlaceMakesWayForOneThatHasACardBesideIt() {
    List<Card> cards = List.of(card(0, "a", "x"), card(0, "b", "y"));
    List<User> node = List.of(new User(PciPlace.UNKNOWN, 0), new User(place(0, "a", "z"), 0));
    assertThat(IntStream.range(0, 2).map(rank -> NearestDevice.of(cards, node, rank)))
        .containsExactly(1, 0);
  }

  @Test
  void theNumaNodeDecidesBetweenHostBridgesAndTheTurnBetweenEquals() {
    List<Card> cards = List.of(card(0, "a"), card(1, "b"), card(1, "c"));
    assertThat(NearestDevice.of(cards, List.of(new User(place(1, "d"), 4)), 0)).isEqualTo(1);
    assertThat(NearestDevice.of(cards, List.of(new User(place(1, "d"), 5)), 0)).isEqualTo(2);
  }

  private static Card card(int numaNode, String... path) {
    return new Card(place(numaNode, path), 100);
  }

  private static PciPlace place(int numaNode, String... path) {
    return new PciPlace(List.of(path), Optional.of(numaNode));
  }
}

package dev.muster.core.network;

import dev.muster.core.device.PciPlace;
import dev.muster.platform.Plugin;
import dev.muster.platform.Storage;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/** Shares a node's network cards among its ranks. Each rank works out the same answer. */
public final class NearestDevice {
  /** A device of the network. */
  public record Card(PciPlace place, int speed) {
    public static Card of(Storage storage, Plugin.Properties device) {
      return new Card(PciPlace.at(storage, device.pciPath()), device.speed());
    }
  }

  /**
   * A rank of the node.
   *
   * @param place that of its GPU
   * @param turn breaks ties. The GPU's NVML index is best, since communicators that each have one
   *     rank on the node then take different cards.
   */
  public record User(PciPlace place, int turn) {}

  private NearestDevice() {}

  /**
   * The index of a rank's card. A rank takes the nearest to its GPU, and of those the fastest.
   * Where several are as good, it takes the one that the fewest ranks have taken.
   */
  public static int of(List<Card> cards, List<User> node, int localRank) {
    List<List<Integer>> best = node.stream().map(user -> best(cards, user)).toList();
    int[] load = new int[cards.size()];
    int[] chosen = new int[node.size()];
    // Ranks with less choice go first, so that the others can make way for them.
    IntStream.range(0, node.size())
        .boxed()
        .sorted(Comparator.comparingInt(rank -> best.get(rank).size()))
        .forEachOrdered(
            rank -> {
              chosen[rank] = Collections.min(best.get(rank), Comparator.comparingInt(i -> load[i]));
              load[chosen[rank]]++;
            });
    return chosen[localRank];
  }

  /** The cards that are best for a rank, starting from the one whose turn it is. */
  private static List<Integer> best(List<Card> cards, User user) {
    Comparator<Card> merit =
        Comparator.<Card>comparingInt(card -> card.place.bridgesSharedWith(user.place))
            .thenComparing(card -> card.place.sharesNumaNodeWith(user.place))
            .thenComparingInt(Card::speed);
    Card best = Collections.max(cards, merit);
    int[] equals =
        IntStream.range(0, cards.size())
            .filter(index -> merit.compare(cards.get(index), best) == 0)
            .toArray();
    return IntStream.range(0, equals.length)
        .mapToObj(step -> equals[Math.floorMod(user.turn + step, equals.length)])
        .toList();
  }
}

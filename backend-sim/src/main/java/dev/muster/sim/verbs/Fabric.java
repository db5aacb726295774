package dev.muster.sim.verbs;

import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.Nic;
import dev.muster.sim.os.Internet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Joins the network cards of all hosts. A partition, or a lost host, cuts it as it cuts TCP. */
public final class Fabric {
  private final Machine machine;
  private final Internet internet;
  private final Map<Integer, Machine> hosts = new HashMap<>();
  private final Map<String, Card> cards = new HashMap<>();
  private final Map<Integer, SimQueuePair> queuePairs = new HashMap<>();
  private int numbers;

  public Fabric(Machine machine, Internet internet) {
    this.machine = machine;
    this.internet = internet;
  }

  /** A host's card, by its name in the machine's description. */
  public Card card(int host, String name) {
    internet.checkHost(host);
    if (!names(host).contains(name)) {
      throw new IllegalArgumentException(
          "there is no card " + name + "; host " + host + " has " + names(host));
    }
    int serial = cards.size();
    return cards.computeIfAbsent(
        host + " " + name, _ -> new Card(machineOf(host), host, name, serial));
  }

  public long bytesSent(int host) {
    return cards.values().stream()
        .filter(card -> card.host == host)
        .mapToLong(Card::bytesSent)
        .sum();
  }

  Machine machineOf(int host) {
    return hosts.computeIfAbsent(host, machine::onHost);
  }

  List<String> names(int host) {
    return machineOf(host).wiring().nics().stream().map(Nic::name).toList();
  }

  /** A number that no other object of any card has. */
  int newNumber() {
    return ++numbers;
  }

  void add(SimQueuePair pair) {
    queuePairs.put(pair.number, pair);
  }

  void remove(SimQueuePair pair) {
    queuePairs.remove(pair.number);
  }

  @Nullable SimQueuePair queuePair(int number) {
    return queuePairs.get(number);
  }

  boolean joins(Card from, Card to) {
    return from.isActive() && to.isActive() && !internet.isCut(from.host, to.host);
  }

  /** A fiftieth of what TCP takes, and never nothing. */
  long delayNanos(Card from, Card to) {
    return Math.max(1_000, internet.delayNanos(from.host, to.host) / 50);
  }
}

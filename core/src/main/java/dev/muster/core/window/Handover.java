package dev.muster.core.window;

import dev.muster.Window;
import dev.muster.core.memory.Offer;
import dev.muster.core.support.Owner;
import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;
import dev.muster.platform.Descriptors;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Sockets;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Takes each rank's offer, and its descriptor, to its peers.
 *
 * @param owner keeps the descriptors that arrive
 */
record Handover(Party party, Owner owner) {
  /** The offers by rank, and how their descriptors came, if any did. */
  record Handed(List<Offer> offers, Optional<Window.Passing> passing) {}

  /** {@code takers} are the ranks that get this one's descriptor, and whose descriptors it gets. */
  Handed pass(Offer own, List<Integer> takers, Window.Passing wish) {
    if (wish == Window.Passing.PIDFD_GETFD) {
      Optional<List<Offer>> fetched = fetch(own, takers);
      if (party.allAgree("fetching descriptors", fetched.isPresent())) {
        return result(fetched.orElseThrow(), wish);
      }
    }
    party.exchange().post("offering a segment", own.toBytes(), own.descriptor(), takers::contains);
    return result(
        party.exchange().collect(owner).stream()
            .map(value -> Offer.fromBytes(value.bytes(), value.descriptor()))
            .toList(),
        Window.Passing.SCM_RIGHTS);
  }

  private static Handed result(List<Offer> offers, Window.Passing passing) {
    return new Handed(
        offers,
        Optional.of(passing)
            .filter(_ -> offers.stream().anyMatch(offer -> offer.descriptor() != Sockets.NONE)));
  }

  private Optional<List<Offer>> fetch(Offer own, List<Integer> takers) {
    String namespace = pidNamespace();
    WireWriter out =
        new WireWriter()
            .putText(namespace)
            .putLong(party.platform().self().pid())
            .putInt(own.descriptor())
            .putBytes(own.toBytes());
    List<Offer> offers = new ArrayList<>();
    for (WireReader in : party.gather("showing a segment", out)) {
      // In another namespace the same pid is some other process.
      boolean pidHolds = in.getText().equals(namespace) && !namespace.isEmpty();
      long pid = in.getLong();
      int theirs = in.getInt();
      boolean wanted = theirs != Sockets.NONE && takers.contains(offers.size());
      int descriptor = wanted && pidHolds ? fetch(pid, theirs) : Sockets.NONE;
      if (wanted && descriptor == Sockets.NONE) {
        return Optional.empty();
      }
      offers.add(Offer.fromBytes(in.getBytes(), descriptor));
    }
    return Optional.of(offers);
  }

  private int fetch(long pid, int theirs) {
    Descriptors descriptors = party.platform().descriptors();
    try (Owner.Part briefly = owner.part()) {
      int process = descriptors.openProcess(pid);
      briefly.owner().push(() -> descriptors.close(process));
      int descriptor = descriptors.fetch(process, theirs);
      owner.push(() -> descriptors.close(descriptor));
      return descriptor;
    } catch (PlatformException e) {
      party.job().log().info("descriptors will pass by socket: " + e.getMessage());
      return Sockets.NONE;
    }
  }

  private String pidNamespace() {
    try {
      return party.platform().storage().readLink("/proc/self/ns/pid").orElse("");
    } catch (PlatformException unknown) {
      return "";
    }
  }
}

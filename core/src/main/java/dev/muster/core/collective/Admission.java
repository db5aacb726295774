package dev.muster.core.collective;

import dev.muster.Transfer;
import dev.muster.core.collective.SharedBuffers.Place;
import dev.muster.core.control.Job;
import dev.muster.core.support.Memo;
import dev.muster.platform.Step;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;

/**
 * The first half of a call with large transfers, whose receivers read them from the senders'
 * buffers with no staging copy. One barrier lets them in, and shows any mismatch. Senders then say
 * on the host where each transfer lies, which decides the second half: a {@link Pairwise} that
 * copies what is in buffers, lets the senders go, and stages the rest.
 */
final class Admission implements Algorithm {
  /** One pair's large transfers, and where their senders have them. */
  private record Large(Pair pair, List<Place> sent, List<Mailboxes.Letter> received) {}

  private final Job job;
  private final SharedBuffers buffers;
  private final Pairwise staged;
  private final List<Large> larges = new ArrayList<>();
  private final List<Pair> admitted = new ArrayList<>();
  private final List<Mailboxes.Letter> letters = new ArrayList<>();

  /** For a call that would otherwise be staged like this. */
  Admission(Job job, SharedBuffers buffers, Pairwise staged) {
    this.job = job;
    this.buffers = buffers;
    this.staged = staged;
    for (Pair pair : staged.pairs()) {
      Large large = new Large(pair, new ArrayList<>(), new ArrayList<>());
      for (Transfer send : Pair.only(pair.sends(), this::isLarge)) {
        large.sent().add(buffers.placeOf(send.address(), Pair.bytes(send)));
      }
      Pair.only(pair.receives(), this::isLarge)
          .forEach(_ -> large.received().add(new Mailboxes.Letter()));
      larges.add(large);
      letters.addAll(large.received());
      if (!large.sent().isEmpty() || !large.received().isEmpty()) {
        admitted.add(pair);
      }
    }
  }

  boolean isNeeded() {
    return !admitted.isEmpty();
  }

  /** The same call without direct reads. */
  Pairwise staged() {
    return staged;
  }

  @Override
  public Program.Party party() {
    return Program.Party.PAIRS;
  }

  @Override
  public int[] partners() {
    return staged.partners();
  }

  @Override
  public long rounds() {
    return 1;
  }

  @Override
  public void write(long round, Script script) {
    script.barrier(admitted);
  }

  /** Every rank posts its n-th places before it waits for any n-th, so no circle can form. */
  List<Action> correspondence(Mailboxes mailboxes) {
    List<Action> actions = new ArrayList<>();
    for (int n = 0, before = -1; before < actions.size(); n++) {
      before = actions.size();
      for (Large large : larges) {
        if (n < large.sent().size()) {
          actions.add(mailboxes.posting(large.pair().peer(), large.sent().get(n)));
        }
      }
      for (Large large : larges) {
        if (n < large.received().size()) {
          actions.add(mailboxes.taking(large.pair().peer(), large.received().get(n)));
        }
      }
    }
    return actions;
  }

  /** Adds to a key all that the second half depends on. */
  void describeLetters(Memo<?> key) {
    for (int i = 0; i < letters.size(); i++) {
      key.and(letters.get(i).buffer).and(letters.get(i).offset);
    }
  }

  /** The second half, by the letters that came last. */
  Pairwise rest() {
    List<Pair> pairs = new ArrayList<>();
    List<Step> copies = new ArrayList<>(staged.copies());
    for (Large large : larges) {
      Pair pair = large.pair();
      List<Transfer> sends = new ArrayList<>();
      Iterator<Place> sent = large.sent().iterator();
      for (Transfer send : pair.sends()) {
        if (!isLarge(send) || sent.next().equals(Place.NOWHERE)) {
          sends.add(send);
        }
      }
      List<Transfer> receives = new ArrayList<>();
      Iterator<Mailboxes.Letter> received = large.received().iterator();
      for (Transfer receive : pair.receives()) {
        Place place = isLarge(receive) ? received.next().place() : Place.NOWHERE;
        if (place.equals(Place.NOWHERE)) {
          receives.add(receive);
        } else {
          copies.add(read(place, receive));
        }
      }
      pairs.add(new Pair(pair.peer(), pair.signature(), sends, receives));
    }
    return new Pairwise(pairs, copies, admitted, staged.slotBytes());
  }

  private Step read(Place place, Transfer receive) {
    long bytes = Pair.bytes(receive);
    long from = buffers.reach(receive.peer(), place, bytes).orElseThrow(job::mismatch);
    return new Step.Copy(receive.address(), from, bytes);
  }

  private boolean isLarge(Transfer transfer) {
    return Pair.bytes(transfer) > Math.min(Algorithms.SMALL_IN_BUFFERS, staged.slotBytes());
  }
}

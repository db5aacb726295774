package dev.muster.core.network;

import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** Sorts what the courier brings by subject. One thread uses it at a time. */
final class Mailbox {
  enum Subject {
    CONNECTION,
    COLLECTIVE
  }

  private record Slot(int rank, Subject subject) {}

  private final Courier courier;
  private final Map<Slot, Deque<byte[]>> sorted = new HashMap<>();

  Mailbox(Courier courier) {
    this.courier = courier;
  }

  void send(int rank, Subject subject, byte[] body) {
    courier.send(rank, new WireWriter().putEnum(subject).putBytes(body).toBytes());
  }

  Optional<byte[]> poll(int rank, Subject subject) {
    Deque<byte[]> wanted = slot(rank, subject);
    while (wanted.isEmpty()) {
      Optional<byte[]> next = courier.poll(rank);
      if (next.isEmpty()) {
        return next;
      }
      WireReader reader = new WireReader(next.get());
      slot(rank, reader.getEnum(Subject.values())).add(reader.getBytes());
    }
    return Optional.of(wanted.removeFirst());
  }

  private Deque<byte[]> slot(int rank, Subject subject) {
    return sorted.computeIfAbsent(new Slot(rank, subject), _ -> new ArrayDeque<>(1));
  }
}

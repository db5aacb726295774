package dev.muster.conformance.differential.play;

import dev.muster.platform.Descriptors;
import dev.muster.platform.Memory;
import dev.muster.platform.Storage;
import dev.muster.platform.SystemV;
import dev.muster.platform.Words;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.List;

/** The calls behind windows. Each move releases all that it makes. */
final class SharingMoves {
  static final List<Action> ALL =
      List.of(
          new Action("system v", 3, SharingMoves::systemV),
          new Action("fetch", 2, SharingMoves::fetch),
          new Action("huge file", 1, SharingMoves::hugeFile),
          new Action("populate", 2, SharingMoves::populate),
          new Action("scope", 1, SharingMoves::scope));

  private static final int SMALL = 100;

  private SharingMoves() {}

  private static void systemV(Hand hand) {
    SystemV systemV = hand.platform.systemV();
    Words words = hand.platform.words();
    // Keys are the machine's, so each process has its own.
    int key = 0xd6000000 | (int) hand.platform.self().pid();
    int id = systemV.create(key, hand.oneOf(0, 1, 5000), false);
    hand.attempt(() -> systemV.remove(systemV.create(key, SMALL, false)));
    hand.say(systemV.find(key) == id);
    long first = systemV.attach(id);
    words.store(first, 7);
    systemV.remove(id);
    hand.attempt(() -> hand.say(systemV.find(key)));
    long second = systemV.attach(id);
    hand.say(words.compareAndSet(second, hand.oneOf(7, 8), 9));
    hand.say(words.load(first));
    hand.attempt(() -> systemV.detach(first + 8));
    systemV.detach(first);
    systemV.detach(second);
    hand.attempt(() -> systemV.detach(systemV.attach(id)));
    hand.attempt(() -> systemV.remove(id));
  }

  private static void fetch(Hand hand) {
    Descriptors descriptors = hand.platform.descriptors();
    long pid = hand.oneIn(4) ? hand.oneOf(0, Integer.MAX_VALUE) : hand.platform.self().pid();
    int process = descriptors.openProcess(pid);
    int file = hand.platform.storage().createAnonymous("d");
    hand.platform.storage().resize(file, SMALL);
    hand.attempt(
        () -> {
          int copy =
              descriptors.fetch(hand.oneOf(process, process, file), hand.oneOf(file, file, -1));
          hand.say(hand.platform.storage().size(copy));
          descriptors.close(copy);
        });
    descriptors.close(file);
    descriptors.close(process);
  }

  /** It takes no page, so the size of the machine's pool does not matter. */
  private static void hugeFile(Hand hand) {
    Storage storage = hand.platform.storage();
    int file = storage.createHuge("d".repeat(hand.oneOf(4, 4, 250)));
    hand.attempt(() -> storage.resize(file, hand.oneOf(0, SMALL, 4096)));
    hand.say(storage.size(file));
    hand.platform.descriptors().close(file);
  }

  private static void populate(Hand hand) {
    Memory memory = hand.platform.memory();
    long page = memory.pageSize();
    int file = hand.platform.storage().createAnonymous("d");
    hand.platform.storage().resize(file, hand.oneOf(0, 1, 2) * page);
    long address = memory.mapShared(file, 2 * page);
    hand.attempt(
        () -> memory.populate(address + hand.oneOf(0, 0, 0, 8), hand.oneOf(0, 1, 2) * page));
    memory.unmap(address, 2 * page);
    hand.platform.descriptors().close(file);
  }

  private static void scope(Hand hand) {
    Memory memory = hand.platform.memory();
    long address = memory.mapAnonymous(SMALL);
    Memory.Scope scope = memory.newScope();
    MemorySegment view = scope.view(address, SMALL);
    view.set(ValueLayout.JAVA_LONG, 8, hand.below(SMALL));
    hand.say(hand.platform.words().load(address + 8));
    scope.close();
    hand.say(view.scope().isAlive());
    memory.unmap(address, SMALL);
  }
}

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

  private static void systemV(MoveEnvironment env) {
    SystemV systemV = env.platform.systemV();
    Words words = env.platform.words();
    // Keys are the machine's, so each process has its own.
    int key = 0xd6000000 | (int) env.platform.self().pid();
    int id = systemV.create(key, env.oneOf(0, 1, 5000), false);
    env.attempt(() -> systemV.remove(systemV.create(key, SMALL, false)));
    env.say(systemV.find(key) == id);
    long first = systemV.attach(id);
    words.store(first, 7);
    systemV.remove(id);
    env.attempt(() -> env.say(systemV.find(key)));
    long second = systemV.attach(id);
    env.say(words.compareAndSet(second, env.oneOf(7, 8), 9));
    env.say(words.load(first));
    env.attempt(() -> systemV.detach(first + 8));
    systemV.detach(first);
    systemV.detach(second);
    env.attempt(() -> systemV.detach(systemV.attach(id)));
    env.attempt(() -> systemV.remove(id));
  }

  private static void fetch(MoveEnvironment env) {
    Descriptors descriptors = env.platform.descriptors();
    long pid = env.oneIn(4) ? env.oneOf(0, Integer.MAX_VALUE) : env.platform.self().pid();
    int process = descriptors.openProcess(pid);
    int file = env.platform.storage().createAnonymous("d");
    env.platform.storage().resize(file, SMALL);
    env.attempt(
        () -> {
          int copy =
              descriptors.fetch(env.oneOf(process, process, file), env.oneOf(file, file, -1));
          env.say(env.platform.storage().size(copy));
          descriptors.close(copy);
        });
    descriptors.close(file);
    descriptors.close(process);
  }

  /** It takes no page, so the size of the machine's pool does not matter. */
  private static void hugeFile(MoveEnvironment env) {
    Storage storage = env.platform.storage();
    int file = storage.createHuge("d".repeat(env.oneOf(4, 4, 250)));
    env.attempt(() -> storage.resize(file, env.oneOf(0, SMALL, 4096)));
    env.say(storage.size(file));
    env.platform.descriptors().close(file);
  }

  private static void populate(MoveEnvironment env) {
    Memory memory = env.platform.memory();
    long page = memory.pageSize();
    int file = env.platform.storage().createAnonymous("d");
    env.platform.storage().resize(file, env.oneOf(0, 1, 2) * page);
    long address = memory.mapShared(file, 2 * page);
    env.attempt(() -> memory.populate(address + env.oneOf(0, 0, 0, 8), env.oneOf(0, 1, 2) * page));
    memory.unmap(address, 2 * page);
    env.platform.descriptors().close(file);
  }

  private static void scope(MoveEnvironment env) {
    Memory memory = env.platform.memory();
    long address = memory.mapAnonymous(SMALL);
    Memory.Scope scope = memory.newScope();
    MemorySegment view = scope.view(address, SMALL);
    view.set(ValueLayout.JAVA_LONG, 8, env.below(SMALL));
    env.say(env.platform.words().load(address + 8));
    scope.close();
    env.say(view.scope().isAlive());
    memory.unmap(address, SMALL);
  }
}

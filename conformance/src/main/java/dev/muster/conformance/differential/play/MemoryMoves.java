package dev.muster.conformance.differential.play;

import dev.muster.DataType;
import dev.muster.ReduceOp;
import dev.muster.conformance.differential.play.Holdings.FileKind;
import dev.muster.conformance.differential.play.Holdings.Mapping;
import dev.muster.platform.Loop;
import dev.muster.platform.Memory;
import dev.muster.platform.Move.Local;
import dev.muster.platform.Move.Operand;
import dev.muster.platform.RobustMutexes;
import dev.muster.platform.Step;
import dev.muster.platform.StepList;
import dev.muster.platform.Tasks;
import dev.muster.platform.Words;
import dev.muster.platform.internal.HostBus;
import dev.muster.platform.internal.Interpreter;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;

/** Mappings, the words in them, and robustMutexes in the page that both processes share. */
final class MemoryMoves {
  static final List<Action> ALL =
      List.of(
          new Action("map anonymous", 2, MemoryMoves::mapAnonymous),
          new Action("map shared", 6, MemoryMoves::mapShared),
          new Action("munmap", 2, MemoryMoves::unmap),
          new Action("is mapped", 2, MemoryMoves::isMapped),
          new Action("is accessible", 2, 5, MemoryMoves::isAccessible),
          new Action("copy and reduce", 2, 5, MemoryMoves::copyAndReduce),
          new Action("store", 8, MemoryMoves::store),
          new Action("load", 8, MemoryMoves::load),
          new Action("await change", 2, MemoryMoves::awaitChange),
          new Action("hold", 4, MemoryMoves::hold),
          new Action("let go", 2, MemoryMoves::unlock),
          new Action("watch", 4, MemoryMoves::watch),
          new Action("abandon", 1, MemoryMoves::abandon));

  private static final long PATIENCE_NANOS = 5_000_000_000L;

  private MemoryMoves() {}

  static List<Long> robustMutexes(MoveEnvironment env) {
    long first = env.held.sharedPage + 1024;
    return List.of(first, first + RobustMutexes.BYTES);
  }

  private static long size(MoveEnvironment env) {
    return env.oneIn(8) ? env.pick(List.of(0L, -1L, 1L << 60)) : env.oneOf(100, 4096, 9000);
  }

  private static void mapAnonymous(MoveEnvironment env) {
    long bytes = size(env);
    env.held.mappings.add(new Mapping(env.platform.memory().mapAnonymous(bytes), bytes, true));
  }

  private static void mapShared(MoveEnvironment env) {
    int file = FileMoves.file(env, FileKind.SOCKET, FileKind.DIRECTORY, FileKind.BELL);
    long bytes = size(env);
    long address = env.platform.memory().mapShared(file, bytes);
    env.held.mappings.add(new Mapping(address, bytes, env.platform.storage().size(file) > 0));
  }

  private static void unmap(MoveEnvironment env) {
    Mapping mapping = env.pick(env.held.mappings);
    switch (env.below(6)) {
      case 0 -> env.platform.memory().unmap(mapping.address() + 8, mapping.bytes());
      case 1 -> env.platform.memory().unmap(mapping.address(), 0);
      default -> {
        env.passIf(mapping.address() == env.held.sharedPage);
        env.platform.memory().unmap(mapping.address(), mapping.bytes());
        env.held.mappings.remove(mapping);
      }
    }
  }

  private static void isAccessible(MoveEnvironment env) {
    long page = env.held.sharedPage != 0 && !env.oneIn(5) ? env.held.sharedPage : 8;
    env.say(
        env.platform
            .memory()
            .isAccessible(page + env.oneOf(0, 3), env.oneOf(1, 4000), env.oneIn(2)));
  }

  /** Runs two moves as a CPU rank does. */
  private static void copyAndReduce(MoveEnvironment env) {
    Memory memory = env.platform.memory();
    long page = memory.mapAnonymous(4096);
    memory.write(page, MemorySegment.ofArray(new int[] {env.below(100), 2, 3, 4}));
    List<Operand> copied = List.of(new Local(page + 64));
    Step copy = Step.of(List.of(dev.muster.platform.Move.copy(copied, new Local(page), 4)));
    Step sum =
        Step.of(
            List.of(
                new dev.muster.platform.Move(
                    copied, List.of(new Local(page + 4), copied.getFirst()), 3, 1)));
    Loop loop =
        new Loop(
            List.of(copy, sum),
            Loop.When.ALWAYS,
            1,
            1,
            4,
            DataType.INT32,
            ReduceOp.SUM,
            new Loop.Signature(0, 0));
    Interpreter interpreter = new Interpreter(new HostBus(memory, env.platform.words()), 0);
    interpreter.start(new StepList(List.of(List.of(loop)), List.of(), null, 0, 0, 0, false, false));
    env.say(List.of(interpreter.step(), interpreter.step(), interpreter.step()).toString());
    env.say(env.platform.words().load(page + 64) + " " + env.platform.words().load(page + 72));
    memory.unmap(page, 4096);
  }

  /** Never of a range just unmapped, or next to a mapping: the JVM maps memory too. */
  private static void isMapped(MoveEnvironment env) {
    Mapping mapping = env.pick(env.held.mappings);
    long address = env.oneIn(5) ? 8 : mapping.address() + env.oneOf(0, 3);
    long bytes = env.oneIn(5) ? 1L << 46 : env.oneOf(1, (int) mapping.bytes() - 3);
    env.say(env.platform.memory().isMapped(address, bytes));
  }

  private static long word(MoveEnvironment env) {
    Mapping mapping = env.pick(env.held.mappings.stream().filter(Mapping::backed).toList());
    return mapping.address() + env.oneOf(0, 0, 8);
  }

  private static void store(MoveEnvironment env) {
    long word = word(env);
    int letter = 'a' + env.below(26);
    switch (env.below(3)) {
      case 0 -> env.platform.words().store(word, (long) letter << 40 | letter);
      case 1 -> env.platform.words().storeInt(word + env.oneOf(0, 4), letter);
      default -> env.platform.memory().view(word + 1, 5).fill((byte) letter);
    }
  }

  private static void load(MoveEnvironment env) {
    long word = word(env);
    env.say(Long.toHexString(env.platform.words().load(word)));
    env.say(env.platform.memory().view(word, 8).get(ValueLayout.JAVA_BYTE, 5));
  }

  private static void awaitChange(MoveEnvironment env) throws InterruptedException {
    Words words = env.platform.words();
    long word = word(env);
    long alarm = word(env);
    long seen = env.oneIn(2) ? words.load(word) : 1;
    boolean endsAtOnce = seen == 1 || words.load(alarm) != 0;
    long nanos = endsAtOnce ? Long.MAX_VALUE : env.oneOf(-1, 0, 1000);
    env.say(Long.toHexString(words.awaitChange(word, seen, alarm, nanos)));
  }

  private static void hold(MoveEnvironment env) {
    long mutex = env.pick(robustMutexes(env));
    if (env.platform.robustMutexes().tryLock(mutex)) {
      env.held.robustMutexes.add(mutex);
    } else {
      env.say(false);
    }
  }

  private static void unlock(MoveEnvironment env) {
    long mutex = env.pick(robustMutexes(env));
    env.platform.robustMutexes().unlock(mutex);
    env.held.robustMutexes.remove(mutex);
  }

  private static void watch(MoveEnvironment env) {
    robustMutexes(env).forEach(mutex -> env.say(env.platform.robustMutexes().isAbandoned(mutex)));
  }

  private static void abandon(MoveEnvironment env) throws InterruptedException {
    RobustMutexes robustMutexes = env.platform.robustMutexes();
    Tasks tasks = env.platform.tasks();
    long mutex = env.pick(robustMutexes(env));
    AtomicBoolean took = new AtomicBoolean();
    tasks.start("holder", () -> took.set(robustMutexes.tryLock(mutex))).join(PATIENCE_NANOS);
    // A join returns a moment before the thread's end reaches the kernel.
    long start = tasks.nanoTime();
    while (took.get()
        && !robustMutexes.isAbandoned(mutex)
        && tasks.nanoTime() - start < PATIENCE_NANOS) {
      tasks.sleep(100_000);
    }
    env.say(took.get());
    env.say(robustMutexes.isAbandoned(mutex));
  }
}

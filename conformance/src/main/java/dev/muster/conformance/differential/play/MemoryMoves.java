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

  static List<Long> robustMutexes(Hand hand) {
    long first = hand.held.sharedPage + 1024;
    return List.of(first, first + RobustMutexes.BYTES);
  }

  private static long size(Hand hand) {
    return hand.oneIn(8) ? hand.pick(List.of(0L, -1L, 1L << 60)) : hand.oneOf(100, 4096, 9000);
  }

  private static void mapAnonymous(Hand hand) {
    long bytes = size(hand);
    hand.held.mappings.add(new Mapping(hand.platform.memory().mapAnonymous(bytes), bytes, true));
  }

  private static void mapShared(Hand hand) {
    int file = FileMoves.file(hand, FileKind.SOCKET, FileKind.DIRECTORY, FileKind.BELL);
    long bytes = size(hand);
    long address = hand.platform.memory().mapShared(file, bytes);
    hand.held.mappings.add(new Mapping(address, bytes, hand.platform.storage().size(file) > 0));
  }

  private static void unmap(Hand hand) {
    Mapping mapping = hand.pick(hand.held.mappings);
    switch (hand.below(6)) {
      case 0 -> hand.platform.memory().unmap(mapping.address() + 8, mapping.bytes());
      case 1 -> hand.platform.memory().unmap(mapping.address(), 0);
      default -> {
        hand.passIf(mapping.address() == hand.held.sharedPage);
        hand.platform.memory().unmap(mapping.address(), mapping.bytes());
        hand.held.mappings.remove(mapping);
      }
    }
  }

  private static void isAccessible(Hand hand) {
    long page = hand.held.sharedPage != 0 && !hand.oneIn(5) ? hand.held.sharedPage : 8;
    hand.say(
        hand.platform
            .memory()
            .isAccessible(page + hand.oneOf(0, 3), hand.oneOf(1, 4000), hand.oneIn(2)));
  }

  /** Runs two moves as a CPU rank does. */
  private static void copyAndReduce(Hand hand) {
    Memory memory = hand.platform.memory();
    long page = memory.mapAnonymous(4096);
    memory.write(page, MemorySegment.ofArray(new int[] {hand.below(100), 2, 3, 4}));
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
    Interpreter interpreter = new Interpreter(new HostBus(memory, hand.platform.words()), 0);
    interpreter.start(new StepList(List.of(List.of(loop)), List.of(), null, 0, 0, 0, false, false));
    hand.say(List.of(interpreter.step(), interpreter.step(), interpreter.step()).toString());
    hand.say(hand.platform.words().load(page + 64) + " " + hand.platform.words().load(page + 72));
    memory.unmap(page, 4096);
  }

  /** Never of a range just unmapped, or next to a mapping: the JVM maps memory too. */
  private static void isMapped(Hand hand) {
    Mapping mapping = hand.pick(hand.held.mappings);
    long address = hand.oneIn(5) ? 8 : mapping.address() + hand.oneOf(0, 3);
    long bytes = hand.oneIn(5) ? 1L << 46 : hand.oneOf(1, (int) mapping.bytes() - 3);
    hand.say(hand.platform.memory().isMapped(address, bytes));
  }

  private static long word(Hand hand) {
    Mapping mapping = hand.pick(hand.held.mappings.stream().filter(Mapping::backed).toList());
    return mapping.address() + hand.oneOf(0, 0, 8);
  }

  private static void store(Hand hand) {
    long word = word(hand);
    int letter = 'a' + hand.below(26);
    switch (hand.below(3)) {
      case 0 -> hand.platform.words().store(word, (long) letter << 40 | letter);
      case 1 -> hand.platform.words().storeInt(word + hand.oneOf(0, 4), letter);
      default -> hand.platform.memory().view(word + 1, 5).fill((byte) letter);
    }
  }

  private static void load(Hand hand) {
    long word = word(hand);
    hand.say(Long.toHexString(hand.platform.words().load(word)));
    hand.say(hand.platform.memory().view(word, 8).get(ValueLayout.JAVA_BYTE, 5));
  }

  private static void awaitChange(Hand hand) throws InterruptedException {
    Words words = hand.platform.words();
    long word = word(hand);
    long alarm = word(hand);
    long seen = hand.oneIn(2) ? words.load(word) : 1;
    boolean endsAtOnce = seen == 1 || words.load(alarm) != 0;
    long nanos = endsAtOnce ? Long.MAX_VALUE : hand.oneOf(-1, 0, 1000);
    hand.say(Long.toHexString(words.awaitChange(word, seen, alarm, nanos)));
  }

  private static void hold(Hand hand) {
    long mutex = hand.pick(robustMutexes(hand));
    if (hand.platform.robustMutexes().tryLock(mutex)) {
      hand.held.robustMutexes.add(mutex);
    } else {
      hand.say(false);
    }
  }

  private static void unlock(Hand hand) {
    long mutex = hand.pick(robustMutexes(hand));
    hand.platform.robustMutexes().unlock(mutex);
    hand.held.robustMutexes.remove(mutex);
  }

  private static void watch(Hand hand) {
    robustMutexes(hand)
        .forEach(mutex -> hand.say(hand.platform.robustMutexes().isAbandoned(mutex)));
  }

  private static void abandon(Hand hand) throws InterruptedException {
    RobustMutexes robustMutexes = hand.platform.robustMutexes();
    Tasks tasks = hand.platform.tasks();
    long mutex = hand.pick(robustMutexes(hand));
    AtomicBoolean took = new AtomicBoolean();
    tasks.start("holder", () -> took.set(robustMutexes.tryLock(mutex))).join(PATIENCE_NANOS);
    // A join returns a moment before the thread's end reaches the kernel.
    long start = tasks.nanoTime();
    while (took.get()
        && !robustMutexes.isAbandoned(mutex)
        && tasks.nanoTime() - start < PATIENCE_NANOS) {
      tasks.sleep(100_000);
    }
    hand.say(took.get());
    hand.say(robustMutexes.isAbandoned(mutex));
  }
}

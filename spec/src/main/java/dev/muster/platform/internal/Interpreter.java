package dev.muster.platform.internal;

import dev.muster.PreMulSum;
import dev.muster.platform.Loop;
import dev.muster.platform.Move;
import dev.muster.platform.Port;
import dev.muster.platform.Step;
import dev.muster.platform.StepList;
import java.util.List;
import java.util.function.IntPredicate;

/**
 * Runs one block of a {@link StepList}, a step at a time and without waiting: for a rank with no
 * GPU, and for the simulator. It allocates nothing.
 */
public final class Interpreter {
  /** The memory in which the steps run. */
  public interface Bus {
    /** Reads a control word before all later accesses. */
    long load(long address);

    /** Writes a control word after all earlier accesses. */
    void store(long address, long value);

    /** As {@link #store}, and before all later accesses too. */
    void storeFenced(long address, long value);

    /** Sets the low half of a word to 1, after all earlier accesses. */
    void ring(long doorbell);

    /** Copies to the first so many of some ranges that are apart. A GPU reads the source once. */
    void copy(long[] to, int targets, long from, long bytes);

    /** Runs a reduction. */
    void reduce(Reduction reduction);
  }

  /** What came of one call of {@link #step}. */
  public enum Outcome {
    /** A step has run. */
    ADVANCED,
    /** Every track that is left waits for a peer. */
    BLOCKED,
    /** No track is left. */
    FINISHED
  }

  /** How far a track has come. */
  private static final class Position {
    int loop;
    int step;
    long round;
    boolean direct;
  }

  private final Bus bus;
  private final int block;
  private final long blockOffset;
  private final Position[] positions = new Position[StepList.MAX_PORTS];
  private final Reduction reduction = new Reduction();

  // By port, for the step at hand.
  private final long[] inSlots = new long[StepList.MAX_PORTS];
  private final long[] outSlots = new long[StepList.MAX_PORTS];
  private final long[] outBytes = new long[StepList.MAX_PORTS];
  private final long[] offered = new long[2 * StepList.MAX_PORTS];

  private StepList list = new StepList(List.of(), List.of(), null, 0, 0, 0, false, false);
  private int firstTrack;
  private int awaitedPorts;
  private long awaitedWord;
  private long awaitedValue;

  /** Makes the interpreter of one block. */
  public Interpreter(Bus bus, int block) {
    this.bus = bus;
    this.block = block;
    this.blockOffset = (long) block * Port.CONTROL_BYTES;
  }

  /** Begins a list. */
  public void start(StepList next) {
    list = next;
    firstTrack = 0;
    for (int track = 0; track < list.tracks().size(); track++) {
      restore(track, 0);
    }
  }

  /** A track's position, as one word. */
  public long save(int track) {
    Position at = positions[track];
    return at.round << 19 | (at.direct ? 1 << 18 : 0) | (long) at.step << 9 | at.loop;
  }

  /** Takes a track to where {@link #save} found it. */
  public void restore(int track, long saved) {
    Position at = positions[track] != null ? positions[track] : new Position();
    positions[track] = at;
    at.loop = (int) (saved & 511);
    at.step = (int) (saved >> 9 & 511);
    at.direct = (saved >> 18 & 1) != 0;
    at.round = saved >>> 19;
  }

  /** Runs one step, of the first track that can go on. Tracks take turns to be first. */
  public Outcome step() {
    awaitedPorts = 0;
    int tracks = list.tracks().size();
    for (int i = 0, track = firstTrack; i < tracks; i++) {
      List<Loop> loops = list.tracks().get(track);
      Position at = positions[track];
      track = track + 1 == tracks ? 0 : track + 1;
      skipIdle(loops, at);
      if (at.loop < loops.size() && run(loops.get(at.loop), at)) {
        firstTrack = track;
        return Outcome.ADVANCED;
      }
    }
    return awaitedPorts == 0 ? Outcome.FINISHED : Outcome.BLOCKED;
  }

  /** After {@link Outcome#BLOCKED}, a bit for each port at which a track waits. */
  public int awaitedPorts() {
    return awaitedPorts;
  }

  /** After {@link Outcome#BLOCKED}, the peer at the first of those ports. */
  public int awaitedPeer() {
    return list.ports().get(Integer.numberOfTrailingZeros(awaitedPorts)).peer();
  }

  /** After {@link Outcome#BLOCKED}, a word that must change before some track can go on. */
  public long awaitedWord() {
    return awaitedWord;
  }

  /** What that word held. */
  public long awaitedValue() {
    return awaitedValue;
  }

  /** Takes back what this rank has offered. Peers that are not using it yet never will. */
  public void withdraw() {
    for (Port port : list.ports()) {
      bus.storeFenced(port.out() + blockOffset + Port.WITHDRAWN, 1);
    }
  }

  /** Whether one of the peers that are alive may still be using this rank's memory in place. */
  public boolean isInUse(IntPredicate isAlive) {
    for (Port port : list.ports()) {
      if (bus.load(port.in() + blockOffset + Port.IN_USE) != 0 && isAlive.test(port.peer())) {
        return true;
      }
    }
    return false;
  }

  private void skipIdle(List<Loop> loops, Position at) {
    while (at.loop < loops.size()) {
      Loop loop = loops.get(at.loop);
      if (!applies(loop, at)) {
        at.loop++;
      } else if (Long.compareUnsigned(at.round - loop.steps().get(at.step).lag(), loop.rounds())
          >= 0) {
        toNextStep(loop, at);
      } else {
        return;
      }
    }
  }

  private static void toNextStep(Loop loop, Position at) {
    if (++at.step == loop.steps().size()) {
      at.step = 0;
      if (++at.round == loop.rounds() + loop.lag()) {
        at.round = 0;
        at.loop++;
      }
    }
  }

  private boolean applies(Loop loop, Position at) {
    return block < loop.blocks()
        && (loop.when() == Loop.When.ALWAYS || at.direct == (loop.when() == Loop.When.DIRECT));
  }

  private boolean run(Loop loop, Position at) {
    Step step = loop.steps().get(at.step);
    boolean ready = true;
    for (int i = 0; i < step.receives().size(); i++) {
      ready &= hasMessage(loop, step, list.portOf(step.receives().get(i)));
    }
    for (int i = 0; i < step.sends().size(); i++) {
      ready &= hasRoom(step, list.portOf(step.sends().get(i)));
    }
    if (!ready
        || !move(loop, step, ((at.round - step.lag()) * loop.blocks() + block) * loop.chunk())) {
      return false;
    }
    for (int i = 0; step.kind() != Step.Kind.FLUSH && i < step.sends().size(); i++) {
      post(loop, step, i);
    }
    for (int i = 0; i < step.receives().size(); i++) {
      int port = list.portOf(step.receives().get(i));
      free(step, list.ports().get(port));
      if (step.kind() == Step.Kind.OFFER) {
        at.direct = (i == 0 || at.direct) && offered[2 * port] != 0;
      }
    }
    toNextStep(loop, at);
    return true;
  }

  private boolean hasMessage(Loop loop, Step step, int index) {
    Port port = list.ports().get(index);
    long message = bus.load(port.in() + blockOffset + step.fifo().received());
    long header = port.in() + blockOffset + port.header(step.fifo(), message);
    long flag = bus.load(header + Port.FLAG);
    if (!Port.announces(flag, message) || !hasSignature(loop.signature(), header, port)) {
      return await(index, header + Port.FLAG, flag);
    }
    inSlots[index] = port.inData() + port.slot(block, message);
    if (step.kind() == Step.Kind.OFFER) {
      offered[2 * index] = bus.load(header + Port.OPERANDS);
      offered[2 * index + 1] = bus.load(header + Port.OPERANDS + Long.BYTES);
    }
    return true;
  }

  /** Block 0 takes part in every loop, so it alone reports a mismatch. */
  private boolean hasSignature(Loop.Signature own, long header, Port port) {
    long call = bus.load(header + Port.SIGNATURE);
    long count = bus.load(header + Port.SIGNATURE + Long.BYTES);
    boolean same = call == own.call() && count == own.count();
    long report = list.control() + StepList.MISMATCH;
    if (!same && block == 0 && bus.load(report) == 0) {
      bus.store(report + 8, own.call());
      bus.store(report + 16, own.count());
      bus.store(report + 24, call);
      bus.store(report + 32, count);
      bus.store(report, port.peer() + 1L);
    }
    return same;
  }

  private boolean hasRoom(Step step, int index) {
    Port port = list.ports().get(index);
    Port.Fifo fifo = step.fifo();
    long in = port.in() + blockOffset;
    long message = bus.load(in + fifo.sent());
    long needed = step.kind() == Step.Kind.FLUSH ? message : message + 1 - port.capacity(fifo);
    // Reading the peer's word costs a cache miss, so it is read only when that could matter.
    if (needed > 0 && bus.load(in + fifo.knownFreed()) < needed) {
      long freed = bus.load(in + fifo.freed());
      if (freed < needed) {
        return await(index, in + fifo.freed(), freed);
      }
      bus.store(in + fifo.knownFreed(), freed);
    }
    outSlots[index] = port.outData() + port.slot(block, message);
    outBytes[index] = 0;
    return true;
  }

  private boolean await(int port, long word, long value) {
    awaitedPorts |= 1 << port;
    awaitedWord = word;
    awaitedValue = value;
    return false;
  }

  /**
   * Runs the moves, and says whether they count. In peers' memory each side raises its own flag and
   * then reads the other's, so a peer that aborts either waits for this block or keeps it out.
   */
  private boolean move(Loop loop, Step step, long first) {
    boolean direct = step.kind() == Step.Kind.DIRECT;
    if (direct) {
      markInUse(step, 1);
    }
    boolean counts = !direct || isOffered(step);
    for (int i = 0; counts && i < step.moves().size(); i++) {
      Move move = step.moves().get(i);
      if (move.count() > first) {
        move(loop, move, first, Math.min(loop.chunk(), move.count() - first));
      }
    }
    if (direct) {
      markInUse(step, 0);
      return counts && isOffered(step);
    }
    return true;
  }

  private void markInUse(Step step, long value) {
    for (int i = 0; i < step.sends().size(); i++) {
      Port port = list.ports().get(list.portOf(step.sends().get(i)));
      bus.storeFenced(port.out() + blockOffset + Port.IN_USE, value);
    }
  }

  private boolean isOffered(Step step) {
    for (int i = 0; i < step.sends().size(); i++) {
      int port = list.portOf(step.sends().get(i));
      long word = list.ports().get(port).in() + blockOffset + Port.WITHDRAWN;
      if (bus.load(word) != 0) {
        return await(port, word, 1);
      }
    }
    return true;
  }

  private void move(Loop loop, Move move, long first, long count) {
    long offset = first * loop.type().bytes();
    long bytes = count * (move.hasWideTargets() ? loop.type().accumulator() : loop.type()).bytes();
    for (int i = 0; i < move.from().size(); i++) {
      reduction.from[i] = address(move.from().get(i), offset, inSlots);
    }
    for (int i = 0; i < move.to().size(); i++) {
      reduction.to[i] = address(move.to().get(i), offset, outSlots);
      if (move.to().get(i) instanceof Move.Slot slot) {
        outBytes[list.portOf(slot.peer())] = bytes;
      }
    }
    if (move.divisor() == 0) {
      bus.copy(reduction.to, move.to().size(), reduction.from[0], bytes);
    } else {
      PreMulSum scale = list.scale();
      reduction.describe(loop, move, count, scale);
      bus.reduce(reduction);
    }
  }

  // Not a pattern switch: linking one takes milliseconds of the first bring-up.
  @SuppressWarnings("IfChainToSwitch")
  private long address(Move.Operand operand, long offset, long[] slots) {
    if (operand instanceof Move.Local local) {
      return local.address() + offset;
    } else if (operand instanceof Move.Slot slot) {
      return slots[list.portOf(slot.peer())];
    }
    Move.Remote remote = (Move.Remote) operand;
    int word = 2 * list.portOf(remote.peer()) + (remote.send() ? 0 : 1);
    return offered[word] + remote.offset() + offset;
  }

  private void post(Loop loop, Step step, int send) {
    int index = list.portOf(step.sends().get(send));
    Port port = list.ports().get(index);
    long count = port.in() + blockOffset + step.fifo().sent();
    long message = bus.load(count);
    long header = port.out() + blockOffset + port.header(step.fifo(), message);
    bus.store(header + Port.SIGNATURE, loop.signature().call());
    bus.store(header + Port.SIGNATURE + Long.BYTES, loop.signature().count());
    for (int i = 0; step.kind() == Step.Kind.OFFER && i < 2; i++) {
      long operand = step.operands().isEmpty() ? 0 : step.operands().get(2 * send + i);
      bus.store(header + Port.OPERANDS + (long) i * Long.BYTES, operand);
    }
    bus.store(header + Port.FLAG, Port.flag(message, outBytes[index]));
    bus.store(count, message + 1);
    ring(port);
  }

  private void free(Step step, Port port) {
    long count = port.in() + blockOffset + step.fifo().received();
    long received = bus.load(count) + 1;
    bus.store(count, received);
    bus.store(port.out() + blockOffset + step.fifo().freed(), received);
    ring(port);
  }

  private void ring(Port port) {
    if (block == 0 && port.doorbells() != 0) {
      bus.ring(port.doorbells() + (long) list.doorbell() * Long.BYTES);
      bus.ring(port.doorbells());
    }
  }
}

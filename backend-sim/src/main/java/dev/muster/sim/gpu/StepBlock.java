package dev.muster.sim.gpu;

import dev.muster.platform.StepList;
import dev.muster.platform.internal.Interpreter;
import dev.muster.platform.internal.Reduction;
import dev.muster.sim.memory.Staged;
import dev.muster.sim.race.Timeline;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/**
 * One block of a {@link StepKernel}. Nothing orders it with the others but the words that it uses.
 */
final class StepBlock implements Interpreter.Bus {
  private static final int COPY_BYTES = 64 << 10;

  // In the block's scratch memory.
  private static final int ABORTED = 0;
  private static final int REPORTED = 4;
  private static final int STEPS = 8;
  private static final int POSITIONS = 64;

  /** What a step has come to. */
  enum State {
    RUNNING,
    WAITING,
    /** It has been told to fail its context. */
    FAILED,
    ENDED
  }

  final Timeline timeline;

  /** The words that it has read in its last step, one of which must change if it waits. */
  final List<Long> polled = new ArrayList<>();

  private final DeviceBus bus;
  private final StepList list;
  private final int index;
  private final long saved;
  private final Interpreter interpreter;
  private int steps;
  private int armedFor;
  private boolean withdrawn;
  private boolean aborted;

  StepBlock(DeviceBus bus, StepList list, int index, Timeline timeline) {
    this.bus = bus;
    this.list = list;
    this.index = index;
    this.timeline = timeline;
    this.saved = list.scratch() + (1L + index) * StepList.BLOCK_SCRATCH_BYTES;
    this.interpreter = new Interpreter(this, index);
    this.steps = bus.word(saved + STEPS, 4).getInt();
    this.aborted = bus.word(saved + ABORTED, 4).getInt() != 0;
    interpreter.start(list);
    for (int track = 0; list.resumes() && track < list.tracks().size(); track++) {
      interpreter.restore(track, bus.word(saved + POSITIONS + 8L * track, 8).getLong());
    }
  }

  /** Whether its scratch memory holds what no kernel has left there. */
  boolean findsGarbage() {
    return (bus.word(saved + ABORTED, 4).getInt() & ~1) != 0;
  }

  boolean hasAborted() {
    return aborted;
  }

  int awaitedPeer() {
    return interpreter.awaitedPeer();
  }

  State step() {
    polled.clear();
    if (aborted) {
      return end();
    }
    Interpreter.Outcome outcome = withdrawn ? Interpreter.Outcome.BLOCKED : interpreter.step();
    if (outcome == Interpreter.Outcome.ADVANCED) {
      steps++;
      armedFor = 0;
      report(false);
      return State.RUNNING;
    }
    boolean finished = outcome == Interpreter.Outcome.FINISHED;
    if (list.yields() && index == 0 && (finished || armedFor != interpreter.awaitedPorts())) {
      armedFor = finished ? 0 : interpreter.awaitedPorts();
      setDoorbells();
      if (!finished) {
        // A peer may have rung just before its doorbell was cleared, so look once more.
        return State.RUNNING;
      }
    }
    report(!finished);
    return finished || list.yields() ? end() : obey(load(list.control() + StepList.STATUS));
  }

  private State obey(long status) {
    if (status < StepList.ABORT) {
      return status == StepList.FAIL ? State.FAILED : State.WAITING;
    } else if (!withdrawn) {
      withdrawn = true;
      interpreter.withdraw();
    }
    if (status == StepList.ABORT && interpreter.isInUse(_ -> true)) {
      return State.WAITING;
    }
    report(false);
    aborted = true;
    return end();
  }

  private State end() {
    bus.setInt(saved + ABORTED, aborted ? 1 : 0);
    bus.setInt(saved + STEPS, steps);
    for (int track = 0; list.yields() && track < list.tracks().size(); track++) {
      bus.setLong(saved + POSITIONS + 8L * track, interpreter.save(track));
    }
    return State.ENDED;
  }

  private void report(boolean waits) {
    if (waits || bus.word(saved + REPORTED, 4).getInt() != 0) {
      bus.setLong(
          list.control() + StepList.WAITS + 8L * index,
          waits ? (long) steps << 32 | (interpreter.awaitedPeer() + 1) : 0);
      bus.setInt(saved + REPORTED, waits ? 1 : 0);
    }
  }

  private void setDoorbells() {
    long doorbells = list.control() + StepList.DOORBELLS;
    for (int port = 0; port < list.ports().size(); port++) {
      bus.setInt(doorbells + 8L * list.ports().get(port).doorbell(), ~armedFor >> port & 1);
    }
    bus.setInt(doorbells, armedFor == 0 ? 1 : 0);
  }

  @Override
  public long load(long address) {
    polled.add(address);
    return bus.loadWord(timeline, address);
  }

  @Override
  public void store(long address, long value) {
    bus.release(timeline, address);
    bus.setLong(address, value);
  }

  @Override
  public void storeFenced(long address, long value) {
    store(address, value);
  }

  @Override
  public void ring(long doorbell) {
    bus.setInt(doorbell, 1);
  }

  @Override
  public void copy(long[] to, int targets, long from, long bytes) {
    var buffer = MemorySegment.ofArray(new byte[(int) Math.min(COPY_BYTES, bytes)]);
    for (long done = 0; done < bytes; done += COPY_BYTES) {
      MemorySegment part = buffer.asSlice(0, Math.min(COPY_BYTES, bytes - done));
      read(from + done, part);
      for (int i = 0; i < targets; i++) {
        write(to[i] + done, part);
      }
    }
  }

  @Override
  public void reduce(Reduction reduction) {
    Staged.run(reduction, this::read, this::write);
  }

  private void read(long address, MemorySegment target) {
    bus.noteRead(timeline, address, target.byteSize());
    bus.read(address, target, DeviceBus.By.KERNEL);
  }

  private void write(long address, MemorySegment source) {
    bus.noteWrite(timeline, address, source.byteSize());
    bus.write(address, source, DeviceBus.By.KERNEL);
  }
}

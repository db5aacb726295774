package dev.muster.core.collective;

import dev.muster.core.control.Job;
import dev.muster.core.link.Links;
import dev.muster.core.support.Memo;
import java.util.IdentityHashMap;
import java.util.List;

/** Makes the programs of calls, and keeps them for the next time. */
final class Programs {
  /** Past this many pages of programs all are forgotten, so that memory stays bounded. */
  private static final int MAX_KEPT_PAGES = 4096;

  private final Job job;
  private final Links links;
  private final List<Integer> ring;
  private final SharedBuffers buffers;
  private final IdentityHashMap<Call, Program> byCall = new IdentityHashMap<>();
  private final Memo<Program> sequels = new Memo<>();
  private int keptPages;
  private long made;

  Programs(Job job, Links links, List<Integer> ring, SharedBuffers buffers) {
    this.job = job;
    this.links = links;
    this.ring = ring;
    this.buffers = buffers;
  }

  Program of(Call call) {
    Program program = byCall.get(call);
    if (program == null) {
      program =
          call instanceof Call.Transfers pairs
              ? of(Algorithms.choose(pairs, job, links, buffers))
              : of(Shape.of(call), 0);
      makeRoomFor(program);
      byCall.put(call, program);
    }
    return program;
  }

  /** Ranks that differ in {@code whole} get a mismatch. */
  Program of(Shape shape, int whole) {
    int signature = Math.max(1, (shape.signature() ^ whole) & Integer.MAX_VALUE);
    return new Program(made++, Algorithms.choose(shape, links, ring), signature);
  }

  /** For an algorithm that has no barrier between all ranks. */
  Program of(Algorithm algorithm) {
    return new Program(made++, algorithm, 1);
  }

  /** A graph stages all transfers, since it cannot know which send each replay will meet. */
  Program inGraph(Program program) {
    return program.admission == null ? program : of(program.admission.staged());
  }

  /** What follows a program's admission, which has just run. */
  Program after(Program first, Admission admission) {
    admission.describeLetters(sequels.key().and(first.number));
    Program program = sequels.get();
    if (program == null) {
      program = of(admission.rest());
      makeRoomFor(program);
      sequels.put(program);
    }
    return program;
  }

  private void makeRoomFor(Program program) {
    if (keptPages > MAX_KEPT_PAGES) {
      byCall.clear();
      sequels.clear();
      keptPages = 0;
    }
    keptPages += Math.max(1, program.keptPages());
  }
}

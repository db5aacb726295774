package dev.muster.core.collective;

import dev.muster.core.control.Job;
import dev.muster.core.control.Waits;
import dev.muster.core.link.Links;
import dev.muster.platform.Step;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The operations among the ranks of one node, which is how roots and peers are numbered here.
 *
 * <p>An operation can be taken forward without waiting, so that one thread can drive several ranks.
 */
public final class NodeCollectives implements Collectives {
  private final Job job;
  private final Engine engine;
  private final SharedBuffers buffers = new SharedBuffers();
  private final Programs programs;
  private final Program.Workshop workshop;

  /** That of the next barrier outside a graph. */
  private int phase;

  // How far the current operation has come.
  private @Nullable Program program;
  private long stream;
  private @Nullable Mode mode;
  private long nextPage;
  private int pagePhase;
  private List<Action> actions = List.of();
  private int nextAction;
  private long progress;

  /** Works over these links, with the node's ranks in this ring. */
  public NodeCollectives(Job job, Waits waits, Links links, List<Integer> ring, Engine engine) {
    this.job = job;
    this.engine = engine;
    this.programs = new Programs(job, links, ring, buffers);
    this.workshop = new Program.Workshop(engine, links, new Mailboxes(job, waits));
  }

  /** The buffers from which transfers can be read where they lie. */
  public SharedBuffers buffers() {
    return buffers;
  }

  @Override
  public void enqueue(Call call, long stream) {
    start(call, stream);
    var _ = advance(true);
  }

  /** Enqueues one part of a larger operation. Ranks that differ in {@code whole} get a mismatch. */
  public void enqueuePart(Call call, int whole, long stream) {
    start(programs.of(Shape.of(call), whole), stream);
    var _ = advance(true);
  }

  /** Enqueues copies and reductions, which run in any order, after all that was enqueued before. */
  public void local(List<Step> steps, long stream) {
    start(programs.of(new Local(steps)), stream);
    var _ = advance(true);
  }

  /** Waits for all that was enqueued, or for the job to fail. */
  public void drain() {
    engine.drain();
  }

  /** Whether the stream records its work in a graph. */
  public boolean isCapturing(long stream) {
    return engine.isCapturing(stream);
  }

  /** Makes a call the current operation, for {@link #advance}. */
  public void start(Call call, long stream) {
    start(programs.of(call), stream);
  }

  /** Whether the current operation is all enqueued. If it may wait, it always is. */
  public boolean advance(boolean mayWait) {
    Program current = Objects.requireNonNull(program);
    Mode how = mode;
    if (how == null) {
      how = engine.begin(current, stream, mayWait);
      if (how == null) {
        return false;
      }
      mode = how;
      pagePhase = how.captured ? 0 : phase;
      current = how.captured ? programs.inGraph(current) : current;
      program = current;
    }
    while (true) {
      for (; nextAction < actions.size(); nextAction++, progress++) {
        if (!actions.get(nextAction).attempt(mayWait)) {
          return false;
        }
      }
      if (nextPage == current.pages() && current.admission != null) {
        current = programs.after(current, current.admission);
        program = current;
        nextPage = 0;
      } else if (nextPage == current.pages()) {
        phase = how.captured ? phase : pagePhase;
        return true;
      }
      Program.Page page = current.page(nextPage++, pagePhase, how, workshop);
      actions = page.actions();
      pagePhase = page.phase();
      nextAction = 0;
    }
  }

  /** Grows whenever an operation gets further. */
  public long progress() {
    return progress;
  }

  private void start(Program next, long on) {
    program = next;
    stream = on;
    mode = null;
    nextPage = 0;
    actions = List.of();
    nextAction = 0;
    progress++;
    job.pairings().begin(next.partners);
  }
}

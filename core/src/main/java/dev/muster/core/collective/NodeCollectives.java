package dev.muster.core.collective;

import dev.muster.core.control.Job;
import dev.muster.core.link.Links;
import dev.muster.platform.Step;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The operations among the ranks of one node, which is how roots and peers are numbered here.
 *
 * <p>An operation can be taken forward without waiting, so that one thread can drive several ranks.
 */
public final class NodeCollectives implements Collectives {
  /** Past this many pages of programs all are forgotten, so that memory stays bounded. */
  private static final int MAX_KEPT_PAGES = 4096;

  private final Job job;
  private final Links links;
  private final List<Integer> ring;
  private final Engine engine;
  private final IdentityHashMap<Call, Program> programs = new IdentityHashMap<>();
  private int keptPages;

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
  public NodeCollectives(Job job, Links links, List<Integer> ring, Engine engine) {
    this.job = job;
    this.links = links;
    this.ring = ring;
    this.engine = engine;
  }

  @Override
  public void enqueue(Call call, long stream) {
    start(call, stream);
    var _ = advance(true);
  }

  /** Enqueues one part of a larger operation. Ranks that differ in {@code whole} get a mismatch. */
  public void enqueuePart(Call call, int whole, long stream) {
    Shape shape = Shape.of(call);
    start(
        new Program(
            Algorithms.choose(shape, links, ring),
            Math.max(1, (shape.signature() ^ whole) & Integer.MAX_VALUE)),
        stream);
    var _ = advance(true);
  }

  /** Enqueues copies and reductions, which run in any order, after all that was enqueued before. */
  public void local(List<Step> steps, long stream) {
    start(new Program(new Local(steps), 1), stream);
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
    Program known = programs.get(call);
    start(known != null ? known : remember(call), stream);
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
    }
    while (true) {
      for (; nextAction < actions.size(); nextAction++, progress++) {
        if (!actions.get(nextAction).attempt(mayWait)) {
          return false;
        }
      }
      if (nextPage == current.pages()) {
        phase = how.captured ? phase : pagePhase;
        return true;
      }
      Program.Page page = current.page(nextPage++, pagePhase, how, engine, links);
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

  private Program remember(Call call) {
    Program made;
    if (call instanceof Call.Transfers pairs) {
      made = new Program(new Pairwise(pairs.transfers(), job.rank(), links.layout()), 1);
    } else {
      Shape shape = Shape.of(call);
      made = new Program(Algorithms.choose(shape, links, ring), shape.signature());
    }
    if (keptPages > MAX_KEPT_PAGES) {
      programs.clear();
      keptPages = 0;
    }
    keptPages += Math.max(1, made.keptPages());
    programs.put(call, made);
    return made;
  }
}

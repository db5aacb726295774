package dev.muster.core.memory;

import dev.muster.core.context.Context;
import dev.muster.core.control.ControlLoop;
import dev.muster.core.support.Owner;
import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;
import dev.muster.core.wire.Message;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Tells the ranks of a node when shared memory is no longer in use. Memory is freed only once each
 * rank that opened it has said that it has closed it again, or has gone. Thread-safe.
 */
public final class Importers {
  private enum News {
    /** The owner's operations no longer use it, so importers may close it. */
    REVOKED,
    CLOSED
  }

  private record Note(long number, int local, News news) {}

  private final Context context;
  private final ControlLoop loop;
  private final Releaser releaser;
  private final Set<Note> heard = ConcurrentHashMap.newKeySet();
  private final Map<Note, Releaser.Entry> revocable = new ConcurrentHashMap<>();
  private long made;

  public Importers(Context context, ControlLoop loop, Releaser releaser) {
    this.context = context;
    this.loop = loop;
    this.releaser = releaser;
    loop.onNote(Message.Topic.MEMORY, this::hear);
  }

  /** A number for memory that the node's ranks are sharing now. All of them get the same. */
  public long nextNumber() {
    return made++;
  }

  /** Has the owners told once {@code imports} has unwound. Call it before anything is opened. */
  public void tellWhenClosed(long number, List<Integer> owners, Owner imports) {
    imports.push(() -> owners.forEach(local -> tell(local, number, News.CLOSED)));
  }

  /** An entry for a peer's memory, which is closed when that peer revokes it. */
  public Owner importUntilRevoked(long number, int local, boolean usesDriver) {
    Releaser.Entry entry = releaser.add(false, usesDriver);
    tellWhenClosed(number, List.of(local), entry.owner());
    revocable.put(new Note(number, local, News.REVOKED), entry);
    return entry.owner();
  }

  public void revoke(long number, List<Integer> importers) {
    importers.forEach(local -> tell(local, number, News.REVOKED));
  }

  /** One of these local ranks that may still have the memory open, if any may. */
  public OptionalInt remaining(long number, List<Integer> importers) {
    return importers.stream()
        .mapToInt(Integer::intValue)
        .filter(local -> !heard.contains(new Note(number, local, News.CLOSED)) && !hasGone(local))
        .findFirst();
  }

  /** Forgets what was heard of memory that has been freed. */
  public void forget(long number) {
    heard.removeIf(note -> note.number() == number);
  }

  private boolean hasGone(int local) {
    return loop.departures().hasClosed(context.node().rankOf(local))
        && !context.block().isAttached(local);
  }

  private void tell(int local, long number, News news) {
    loop.send(
        context.node().rankOf(local),
        Message.Topic.MEMORY,
        new WireWriter().putLong(number).putEnum(news).toBytes());
  }

  private void hear(int rank, byte[] bytes) {
    WireReader in = new WireReader(bytes);
    Note note = new Note(in.getLong(), context.node().localRankOf(rank), in.getEnum(News.values()));
    Releaser.Entry revoked = revocable.remove(note);
    if (revoked != null) {
      releaser.releaseWhen(revoked, () -> true);
    } else {
      heard.add(note);
    }
    releaser.poll();
  }
}

package dev.muster.core.network;

import dev.muster.DataType;
import java.time.Duration;
import dev.muster.core.support.Failures;
import dev.muster.core.control.Job;
import java.util.List;
import java.util.Optional;
import dev.muster.core.support.Owner;
import dev.muster.core.device.Processor;
import dev.muster.ReduceOp;
import java.util.BitSet;
import dev.muster.core.support.Guard;
import dev.muster.core.settings.Variables;
import dev.muster.core.control.Waits;
import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;

/**
 * One rank's way to ranks on other hosts. One thread calls it at a time, and not while its owner
 * unwinds. Every call throws the job's failure, of which it may be the cause.
 */
public final class Transport {
  /** How long a broken connection waits to hear of the failure that broke it. */
  static final Duration HEARSAY_TIME = Job.ANSWER_TIME.multipliedBy(2);

  private final Site site;
  private final String name;
  private final Carrier carrier;
  private final BitSet connected = new BitSet();
  private final Guard guard;

  private Transport(Site site, String name, Carrier carrier) {
    this.site = site;
    this.name = name;
    this.guard = new Guard(site.platform().tasks());
    this.carrier = carrier;
  }

  /**
   * Chooses a network. Nothing connects or listens until an exchange needs it.
   *
   * @param signer for this transport's use alone
   * @param usualIp an address of this host that the other ranks can reach, if one is known
   */
  public static Transport open(
      Job job,
      Waits waits,
      Courier courier,
      Processor processor,
      Signer signer,
      Optional<String> usualIp,
      Owner owner) {
    Site site = new Site(job, waits, new Mailbox(courier));
    try {
      String ip = Interfaces.choose(job.platform(), new Variables(job.platform()), usualIp);
      return new Transport(
          site, SocketNetwork.NAME, new SocketNetwork(site, signer, ip, owner.part().owner()));
    } catch (RuntimeException e) {
      throw job.fail(e);
    }
  }

  /** The network's name. */
  public String name() {
    return name;
  }

  /** What {@link #agree} needs to know of this rank. Ranks that are set up alike give the same. */
  public byte[] facts() {
    return new WireWriter().putText(name).toBytes();
  }

  /** Holds another rank's choice to this one's. Every rank must see every distinct choice. */
  public void agree(int rank, byte[] facts) {
    String theirs = new WireReader(facts).getText();
    if (!theirs.equals(name)) {
      site.job()
          .fail(
              Failures.mismatch(
                  site.job().step(),
                  "rank " + site.rank() + " chose the network " + name + ", and rank " + rank + " " + theirs,
                  "Install the same plugin on every host, or set NCCL_NET=Socket on all."));
      throw site.job().exception();
    }
  }

  /** The ranks to which a connection has been made, ascending. Any thread may ask. */
  public List<Integer> connected() {
    return guard.get(() -> connected.stream().boxed().toList());
  }

  /** Names host memory that stays mapped until the owner has unwound, so need not be copied. */
  public void register(long address, long bytes) {
    carrier.register(address, bytes);
  }

  /**
   * Sends and receives. All pieces make progress together, in order for each peer. A send may have
   * to wait until its peer is in an exchange that receives it.
   */
  public void exchange(List<Piece> sends, List<Piece> receives) {
    run(() -> carrier.exchange(sends, receives));
    sends.forEach(this::noteConnected);
    receives.forEach(this::noteConnected);
  }

  /** Whether the network itself can reduce these, on every rank that has been agreed with. */
  public boolean offersAllReduce(DataType type, ReduceOp op) {
    return false;
  }

  /**
   * Has the network reduce host memory in place.
   *
   * @param leaders all who take part, this rank included, in an order that they share
   */
  public void allReduce(
      List<Integer> leaders, long address, long count, DataType type, ReduceOp op, int signature) {
    throw new IllegalStateException(name + " does not reduce " + type + " by " + op);
  }

  private void run(Runnable work) {
    Job job = site.job();
    job.throwIfFailed();
    try {
      work.run();
    } catch (Broken broken) {
      site.waits().forFailure(HEARSAY_TIME);
      job.fail(broken.failure(site.rank(), job.step()));
      throw job.exception();
    } catch (RuntimeException e) {
      throw job.fail(e);
    }
  }

  private void noteConnected(Piece piece) {
    if (!connected.get(piece.rank())) {
      guard.change(() -> connected.set(piece.rank()));
    }
  }
}

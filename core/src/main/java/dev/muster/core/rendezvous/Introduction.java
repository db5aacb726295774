package dev.muster.core.rendezvous;

import dev.muster.Failure;
import dev.muster.core.control.Channel;
import dev.muster.core.control.Job;
import dev.muster.core.control.Message;
import java.util.Optional;

/**
 * The caller's side of the handshake with a {@link Doorkeeper}. The secret itself is never sent.
 */
public final class Introduction {
  static final int NONCE_BYTES = 16;

  private final Job job;
  private final Secret secret;
  private final Channel channel;
  private final byte[] nonce;

  /** Says hello. */
  public Introduction(Job job, Secret secret, Channel channel) {
    this.job = job;
    this.secret = secret;
    this.channel = channel;
    this.nonce = job.platform().self().random(NONCE_BYTES);
    channel.send(new Message.Hello(nonce));
  }

  /** The first answer, if it proves that the other end has the id. */
  public Optional<Message.Challenge> proven(Message answer) {
    return answer instanceof Message.Challenge challenge
            && secret.verify("host", nonce, challenge.proof())
        ? Optional.of(challenge)
        : Optional.empty();
  }

  /** Claims a rank, and says whether news of a failure went with the claim. */
  public boolean claim(
      Message.Challenge challenge, int rank, int size, Optional<Message.Whereabouts> whereabouts) {
    Optional<Failure> news = job.origin();
    claim(challenge, rank, size, whereabouts, news);
    return news.isPresent();
  }

  public void claim(
      Message.Challenge challenge,
      int rank,
      int size,
      Optional<Message.Whereabouts> whereabouts,
      Optional<Failure> news) {
    channel
        .trust()
        .send(
            new Message.Claim(
                secret.sign("guest", challenge.nonce()),
                Message.VERSION,
                job.settings().generation(),
                rank,
                size,
                whereabouts,
                news));
  }
}

package dev.muster.core.wire;

import dev.muster.Failure;
import dev.muster.core.context.JoinContext;
import dev.muster.core.context.Origin;
import java.util.Optional;

/** The caller's side of the handshake with a {@link Listener}. The secret itself is never sent. */
public final class ClientHandshake {
  static final int NONCE_BYTES = 16;

  private final JoinContext context;
  private final Secret secret;
  private final Channel channel;
  private final byte[] nonce;

  /** Says hello. */
  public ClientHandshake(JoinContext context, Secret secret, Channel channel) {
    this.context = context;
    this.secret = secret;
    this.channel = channel;
    this.nonce = context.platform().self().random(NONCE_BYTES);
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
      Message.Challenge challenge, int rank, int size, Optional<Message.Location> location) {
    Optional<Failure> news = context.failure().origin().map(Origin::failure);
    claim(challenge, rank, size, location, news);
    return news.isPresent();
  }

  public void claim(
      Message.Challenge challenge,
      int rank,
      int size,
      Optional<Message.Location> location,
      Optional<Failure> news) {
    channel
        .trust()
        .send(
            new Message.Claim(
                secret.sign("guest", challenge.nonce()),
                Message.VERSION,
                context.settings().generation(),
                rank,
                size,
                location,
                news));
  }
}

package dev.muster.core.network;

import dev.muster.core.support.Owner;
import dev.muster.platform.Errno;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Sockets;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Makes one connection, once the peer has said where it listens. */
final class Dialer {
  /** A listener that is crowded by strangers may drop its peer too. */
  private static final int ATTEMPTS = 16;

  private record Attempt(Plug plug, ByteBuffer hello, ByteBuffer answer) {}

  private final Site site;
  private final Signer signer;
  private final Connection connection;
  private final Owner owner;
  private @Nullable Invitation invitation;
  private @Nullable Attempt attempt;
  private int dropped;

  Dialer(Site site, Signer signer, Connection connection, Owner owner) {
    this.site = site;
    this.signer = signer;
    this.connection = connection;
    this.owner = owner;
  }

  /** Dials if it can, and says whether a socket will tell when there is more to do. */
  boolean watch(Watch watch) {
    if (invitation == null) {
      invitation =
          site.mailbox()
              .poll(connection.peer(), Mailbox.Subject.CONNECTION)
              .map(Invitation::of)
              .orElse(null);
    }
    if (invitation != null && attempt == null) {
      attempt = dial(invitation);
    }
    if (attempt != null) {
      watch.add(attempt.plug(), true, attempt.hello().hasRemaining());
    }
    return attempt != null;
  }

  /** Says whether the connection is made. */
  boolean advance(Watch watch) {
    Attempt current = attempt;
    if (current == null || watch.ready(current.plug()) == 0) {
      return false;
    }
    try {
      if (current.hello().hasRemaining()) {
        var _ = current.plug().send(current.hello());
      } else if (current.plug().receive(current.answer()) < 0) {
        hangUp(current, "it hung up");
      }
    } catch (PlatformException e) {
      if (!e.is(Errno.ECONNRESET) && !e.is(Errno.EPIPE)) {
        throw unreachable(e);
      }
      hangUp(current, String.valueOf(e.getMessage()));
    }
    if (current.answer().hasRemaining()) {
      return false;
    }
    byte[] expected = Objects.requireNonNull(invitation).answer(signer);
    if (!MessageDigest.isEqual(expected, current.answer().array())) {
      throw broken("what answered does not hold the id");
    }
    connection.attach(current.plug(), new byte[0]);
    return true;
  }

  private @Nullable Attempt dial(Invitation to) {
    Sockets sockets = site.platform().sockets();
    Plug plug = Plug.of(site.platform(), sockets.createTcp(to.at().isIpv6()), owner);
    try {
      sockets.connect(plug.socket(), to.at());
    } catch (PlatformException e) {
      plug.close();
      if ((e.is(Errno.EAGAIN) || e.is(Errno.EINTR)) && ++dropped < ATTEMPTS) {
        return null;
      }
      throw unreachable(e);
    }
    return new Attempt(
        plug,
        ByteBuffer.wrap(to.hello(signer, site.rank())),
        ByteBuffer.allocate(Signer.PROOF_BYTES));
  }

  private void hangUp(Attempt current, String why) {
    current.plug().close();
    attempt = null;
    if (++dropped >= ATTEMPTS) {
      throw broken(why);
    }
  }

  private RuntimeException unreachable(PlatformException e) {
    return Broken.isCause(e) ? broken(String.valueOf(e.getMessage())) : e;
  }

  private Broken broken(String why) {
    return new Broken(
        connection.peer(), "at " + Objects.requireNonNull(invitation).at() + ", " + why);
  }
}

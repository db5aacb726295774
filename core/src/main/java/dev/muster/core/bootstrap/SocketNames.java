package dev.muster.core.bootstrap;

import dev.muster.Backend;
import dev.muster.Failure;
import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Owner;
import dev.muster.core.support.Remedies;
import dev.muster.core.support.Retry;
import dev.muster.core.support.WaitStrategy;
import dev.muster.platform.Endpoint;
import dev.muster.platform.Errno;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Sockets;
import dev.muster.platform.Storage;
import java.nio.charset.StandardCharsets;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * A job's socket names. Holding one is a claim that others can test, and that ends with its holder.
 *
 * <p>They are abstract, or files in a directory. Files outlive a killed holder, so they are made
 * and swept under the directory's lock, where one that refuses a connection is provably dead.
 */
final class SocketNames {
  private static final int BACKLOG = 2 * Backend.MAX_RANKS;
  private static final int RETRIES = 3;
  private static final int LONGEST_NAME = 48;
  private static final Pattern OURS =
      Pattern.compile("muster-\\p{XDigit}{20}-(door|host-\\d+|seat-\\d+-\\d+)");

  private final Platform platform;
  private final Optional<String> directory;
  private final String prefix;
  private final WaitStrategy waits;

  SocketNames(Platform platform, Optional<String> directory, String jobName, WaitStrategy waits) {
    this.platform = platform;
    this.directory = directory;
    this.prefix = "muster-" + jobName + "-";
    this.waits = waits;
    int room = Endpoint.MAX_BYTES - LONGEST_NAME - 1;
    if (directory.orElse("").getBytes(StandardCharsets.UTF_8).length > room) {
      throw new MusterException(
          Result.INVALID_ARGUMENT,
          Failure.JOINING,
          "the socket directory " + directory.orElseThrow() + " is too long for a socket's path",
          "Give one of at most " + room + " bytes, or a link to it.");
    }
  }

  /** Listens at a name until {@code owner} unwinds, or gives {@link Sockets#NONE} if it is held. */
  int hold(String name, Owner owner) {
    if (directory.isEmpty()) {
      return listen(prefix + name, owner);
    }
    try (Owner.Part lock = owner.part()) {
      sweep(directory.get(), lock.owner());
      return listen(prefix + name, owner);
    }
  }

  /** A socket connected to a name, or {@link Sockets#NONE} if nobody listens. */
  int connect(String name) {
    int socket = platform.sockets().create();
    try {
      platform.sockets().connect(socket, endpoint(prefix + name));
      return socket;
    } catch (PlatformException e) {
      platform.descriptors().close(socket);
      if (meansFree(e) || e.is(Errno.EAGAIN)) {
        return Sockets.NONE;
      }
      throw e;
    }
  }

  /** Only a connection is proof: "try again" is no ground to refuse or blame a rank. */
  boolean isHeld(String name) {
    Optional<PlatformException> error = probe(prefix + name);
    for (int left = RETRIES; left > 0 && error.isPresent() && !meansFree(error.get()); left--) {
      error = probe(prefix + name);
    }
    return error.isEmpty();
  }

  private int listen(String fullName, Owner owner) {
    Owner.Part part = owner.part();
    try {
      int socket = platform.sockets().create();
      part.owner().push(() -> platform.descriptors().close(socket));
      Endpoint endpoint = endpoint(fullName);
      platform.sockets().bind(socket, endpoint);
      if (endpoint instanceof Endpoint.File file) {
        part.owner().push(() -> platform.storage().unlink(file.path()));
      }
      platform.sockets().listen(socket, BACKLOG);
      return socket;
    } catch (PlatformException e) {
      part.close();
      if (e.is(Errno.EADDRINUSE)) {
        return Sockets.NONE;
      }
      throw e;
    }
  }

  /** Locks the directory until {@code lock} unwinds, and removes the sockets of the dead. */
  private void sweep(String path, Owner lock) {
    Storage storage = platform.storage();
    int descriptor;
    try {
      descriptor = Retry.get(() -> storage.open(path, Storage.Open.DIRECTORY));
    } catch (PlatformException e) {
      throw Failures.explained(
          e,
          Result.SYSTEM_ERROR,
          "the socket directory is " + path,
          e.is(Errno.EMFILE) ? Remedies.of(e) : "Create it, and let every rank write to it.");
    }
    lock.push(() -> platform.descriptors().close(descriptor));
    waits.until(() -> storage.tryLock(descriptor));
    for (String name : storage.list(path)) {
      try {
        if (OURS.matcher(name).matches()
            && probe(name).filter(e -> e.is(Errno.ECONNREFUSED)).isPresent()) {
          storage.unlink(path + "/" + name);
        }
      } catch (PlatformException e) {
        // Another job's socket may be another user's, and is no reason to fail.
        if (name.startsWith(prefix) && !e.is(Errno.ENOENT)) {
          throw e;
        }
      }
    }
  }

  /** Why a name takes no connection, if it does not. */
  private Optional<PlatformException> probe(String fullName) {
    int socket = platform.sockets().create();
    try {
      platform.sockets().connect(socket, endpoint(fullName));
      return Optional.empty();
    } catch (PlatformException e) {
      if (meansFree(e) || e.is(Errno.EAGAIN)) {
        return Optional.of(e);
      }
      throw e;
    } finally {
      platform.descriptors().close(socket);
    }
  }

  private static boolean meansFree(PlatformException e) {
    return e.is(Errno.ECONNREFUSED) || e.is(Errno.ENOENT);
  }

  private Endpoint endpoint(String fullName) {
    return directory.isPresent()
        ? new Endpoint.File(directory.get() + "/" + fullName)
        : new Endpoint.Abstract(fullName);
  }
}

package dev.muster.platform;

/** Where a socket listens. A name or path has at most {@link #MAX_BYTES} bytes of UTF-8. */
public sealed interface Endpoint {
  /** The longest name or path. */
  int MAX_BYTES = 107;

  /** A name that one network namespace knows, and that goes when its socket closes. */
  record Abstract(String name) implements Endpoint {}

  /** A socket file, which stays until it is {@linkplain Storage#unlink unlinked}. */
  record File(String path) implements Endpoint {}
}

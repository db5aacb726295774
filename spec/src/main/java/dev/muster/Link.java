package dev.muster;

/**
 * How one rank reaches another. Both ends always agree on the kind.
 *
 * @param from the rank that holds the link
 * @param to the other rank, or {@code from} itself
 * @param kind the kind
 * @param cuMem whether the memory is from the driver's virtual memory management
 * @param reason why a faster way was not taken, or an empty string if none was passed over
 */
public record Link(int from, int to, LinkKind kind, boolean cuMem, String reason) {
  /** It may gain components. */
  @Internal
  public Link {}
}

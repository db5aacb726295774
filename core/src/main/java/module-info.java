/** The protocol, for any platform. */
module dev.muster.core {
  requires static org.jspecify;
  requires transitive dev.muster;

  exports dev.muster.core;
  exports dev.muster.core.grid;
}

/** The protocol, for any platform. */
@SuppressWarnings("module") // The modules that it exports to are built after it.
module dev.muster.core {
  requires static org.jspecify;
  requires jdk.jfr;
  requires transitive dev.muster;

  exports dev.muster.grid;
  exports dev.muster.core to
      dev.muster.cuda,
      dev.muster.harness,
      dev.muster.nccl,
      dev.muster.sim;
  exports dev.muster.core.settings to
      dev.muster.nccl;
}

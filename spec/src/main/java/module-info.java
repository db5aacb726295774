/** Muster's API and the platform beneath it. */
@SuppressWarnings("module") // The modules that it exports to are built after it.
module dev.muster {
  requires static org.jspecify;

  exports dev.muster;
  exports dev.muster.platform;
  exports dev.muster.platform.internal to
      dev.muster.core,
      dev.muster.cuda,
      dev.muster.harness,
      dev.muster.nccl,
      dev.muster.sim,
      dev.muster.standin;
}

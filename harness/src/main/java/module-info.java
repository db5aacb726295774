/** Faults, the ledger, the sweep and the JUnit extension. */
module dev.muster.harness {
  requires static org.jspecify;
  requires com.google.gson;
  requires transitive dev.muster;

  exports dev.muster.harness;
  exports dev.muster.harness.fault;
  exports dev.muster.harness.probe;
  exports dev.muster.harness.sweep;

  opens dev.muster.harness to
      com.google.gson;
}

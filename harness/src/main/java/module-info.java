/** Faults, the ledger, the sweep and the JUnit extension. */
module dev.muster.harness {
  requires static dev.muster.cuda;
  requires static org.jspecify;
  requires static org.junit.jupiter.api;
  requires static org.junit.platform.commons;
  requires com.google.gson;
  requires dev.muster.core;
  requires transitive dev.muster;
  requires transitive dev.muster.sim;

  exports dev.muster.harness;
  exports dev.muster.harness.fault;
  exports dev.muster.harness.junit;
  exports dev.muster.harness.sweep;

  opens dev.muster.harness to
      com.google.gson;
  opens dev.muster.harness.probe to
      com.google.gson;
  opens dev.muster.harness.process to
      com.google.gson;
  opens dev.muster.harness.junit to
      org.junit.platform.commons;
}

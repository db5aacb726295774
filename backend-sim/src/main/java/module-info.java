/** The simulator and the machines that it runs. */
module dev.muster.sim {
  requires static org.jspecify;
  requires transitive dev.muster;
  requires dev.muster.core;
  // Jimfs is an automatic module, so it cannot ask for Guava itself.
  requires com.google.common;
  requires com.google.common.jimfs;
  requires com.google.gson;
  requires java.xml;
  requires org.apache.commons.io;

  exports dev.muster.sim;
  exports dev.muster.sim.machine;
  exports dev.muster.sim.machine.file;
}

/** The simulator and the machines that it runs. */
module dev.muster.sim {
  requires static org.jspecify;
  requires transitive dev.muster.core;

  exports dev.muster.sim.machine;
}

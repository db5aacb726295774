package dev.muster.harness.fault;

/** How an outsider, who does not have the id, meddles with the socket at which a rank meets. */
public enum Intrusion {
  /** Connects and sends garbage, as a port scanner does. */
  JUNK,
  /** Connects several times and says nothing. */
  SILENCE,
  /** Takes the socket's name, if it is free, and answers nobody. */
  SQUAT,
  /** Removes the file names that the rank's process has made, as a cleaner of /tmp does. */
  UNLINK
}

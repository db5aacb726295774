package dev.muster.sim.machine.file;

/** A machine that cannot be read. The message gives the place, the cause and the remedy. */
public final class MachineFileException extends IllegalArgumentException {
  private static final long serialVersionUID = 1;

  MachineFileException(String message) {
    super(message);
  }
}

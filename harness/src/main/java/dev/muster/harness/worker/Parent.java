package dev.muster.harness.worker;

import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.OutputStream;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/** A worker's end of its pipes to the process that started it. Thread-safe. */
public final class Parent {
  private final BlockingQueue<String> inbox = new LinkedBlockingQueue<>();
  private final OutputStream pipe = new FileOutputStream(FileDescriptor.out);

  private Parent() {}

  /**
   * Takes over standard input and output. Call it first thing in {@code main}: from then on this
   * process halts as soon as the parent closes the pipe or dies, whatever else it is doing.
   */
  public static Parent connect() {
    Parent parent = new Parent();
    System.setOut(System.err);
    Pipe.listen(System.in, parent.inbox::add, () -> Runtime.getRuntime().halt(0));
    return parent;
  }

  /** Waits for the next message. */
  public String receive() throws InterruptedException {
    return inbox.take();
  }

  /** Sends a message. */
  public synchronized void send(String message) {
    Pipe.write(pipe, message);
  }
}

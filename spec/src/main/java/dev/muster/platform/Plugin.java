package dev.muster.platform;

import dev.muster.Internal;
import java.util.OptionalInt;

/**
 * What a network and a CollNet have in common, whatever the version of the plugin behind them. Any
 * call of a plugin may block, deaf to interrupts. Use each comm from one thread at a time.
 */
@Internal
public interface Plugin {
  /** The room that a handle needs. Version 4 uses half. */
  int HANDLE_BYTES = 128;

  /** The most requests that a comm may have in flight. */
  int MOST_REQUESTS = 8;

  /** The kind of pointer that is to host memory. */
  int HOST = 1;

  /** The kind of pointer that is to a GPU's memory. */
  int CUDA = 2;

  /** In {@link Properties#pointers}: a GPU's memory can be registered as a dma-buf. */
  int DMA_BUF = 4;

  /** No message is longer, since every version reports a message's size in an int. */
  long MOST_MESSAGE_BYTES = 1 << 30;

  /** Takes what a plugin logs, on any thread. */
  interface Logger {
    /** The level of a warning. */
    int WARN = 2;

    /** The level of a note. */
    int INFO = 3;

    /** Takes one message, already formatted. */
    void log(int level, String file, int line, String message);
  }

  /**
   * A network device.
   *
   * @param pciPath its place under {@code /sys/devices}; empty if it has none
   * @param pointers the kinds of pointer that it takes, as a set of bits
   * @param speed in Mbit/s
   * @param maxMessageBytes the most that one send or receive can carry
   */
  record Properties(String name, String pciPath, int pointers, int speed, long maxMessageBytes) {}

  /** Bytes within registered memory. */
  record Region(long address, long bytes, long registration) {}

  /** Its name; empty if it has none, which may be so until {@link #init}. */
  String name();

  /** The version of the table that the plugin exports; 0 for a network that is built in. */
  int version();

  /** Starts it. Call this first, and once in a process. */
  @Call(value = "netInit", net = NetError.SYSTEM_ERROR)
  void init(Logger logger);

  /** The number of devices. */
  @Call(value = "netDevices", net = NetError.SYSTEM_ERROR)
  int devices();

  /** Describes a device. */
  @Call(value = "netGetProperties", net = NetError.SYSTEM_ERROR)
  Properties properties(int device);

  /** Makes a listener, and writes how to reach it to {@link #HANDLE_BYTES} of host memory. */
  @Call(value = "netListen", net = NetError.SYSTEM_ERROR)
  @Acquires(Resource.NET_COMM)
  long listen(int device, long handle);

  /** Closes a listener. What it accepted stays open. */
  @Call("netCloseListen")
  @Releases(Resource.NET_COMM)
  void closeListen(long listener);

  /**
   * Registers {@link #HOST} or {@link #CUDA} memory with a comm. The result may be 0. Before
   * version 8, a plugin takes less than 2 GiB at a time.
   */
  @Call(value = "netRegMr", net = NetError.SYSTEM_ERROR)
  @Acquires(Resource.NET_REGISTRATION)
  long register(long comm, long address, long bytes, int pointer);

  /**
   * Registers a GPU's memory that lies at an offset in a dma-buf, on a device that has {@link
   * #DMA_BUF}. The caller may close the descriptor afterwards.
   */
  @Call(value = "netRegMrDmaBuf", net = NetError.SYSTEM_ERROR)
  @Acquires(Resource.NET_REGISTRATION)
  default long registerDmaBuf(long comm, long address, long bytes, long offset, int descriptor) {
    throw new PlatformException("netRegMrDmaBuf", NetError.INVALID_USAGE);
  }

  /** Ends a registration. */
  @Call("netDeregMr")
  @Releases(Resource.NET_REGISTRATION)
  void deregister(long registration, long comm);

  /** The size of a request's message once the request is done, which also ends it. */
  @Call(value = "netTest", net = NetError.SYSTEM_ERROR)
  OptionalInt test(long request);
}

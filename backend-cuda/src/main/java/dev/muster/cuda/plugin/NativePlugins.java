package dev.muster.cuda.plugin;

import dev.muster.cuda.ffi.Loader;
import dev.muster.platform.CollNetPlugin;
import dev.muster.platform.Errno;
import dev.muster.platform.NativeError;
import dev.muster.platform.NetPlugin;
import dev.muster.platform.Network;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Plugins;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.ServiceConfigurationError;
import java.util.ServiceLoader;
import java.util.Spliterator;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The plugins that the dynamic loader and the class loader can find. */
public final class NativePlugins implements Plugins {
  /** A class loader that cannot list its services fails again at every try. */
  private static final int MOST_PROVIDERS = 64;

  /** That of the thread that opens the backend, since Muster's own threads inherit none. */
  private final @Nullable ClassLoader classes = Thread.currentThread().getContextClassLoader();

  @Override
  public long load(String file) {
    if (file.isEmpty() || file.indexOf(0) >= 0) {
      throw new PlatformException("netLoad", Errno.ENOENT);
    }
    try {
      return Loader.openBound(file);
    } catch (UnsatisfiedLinkError e) {
      // For a library that the plugin needs, the loader names that one.
      String words = String.valueOf(e.getMessage());
      boolean absent =
          words.startsWith(file + ": ") && words.endsWith(Loader.errorText(Errno.ENOENT.code()));
      throw new PlatformException(
          "netLoad", NativeError.Source.OS, (absent ? Errno.ENOENT : Errno.ENOEXEC).code(), words);
    }
  }

  @Override
  public void unload(long library) {
    Loader.close(library);
  }

  @Override
  public Optional<NetPlugin> net(long library, int version) {
    return FunctionTable.find(library, "ncclNetPlugin_v", version, Member.NET).map(NativeNet::new);
  }

  @Override
  public Optional<CollNetPlugin> collNet(long library, int version) {
    return FunctionTable.find(library, "ncclCollNetPlugin_v", version, Member.COLL_NET)
        .map(NativeCollNet::new);
  }

  @Override
  public List<Supplier<Network>> provided() {
    List<Supplier<Network>> found = new ArrayList<>();
    // Unlike a stream's iterator, this goes on after a faulty provider.
    Spliterator<ServiceLoader.Provider<Network>> providers =
        ServiceLoader.load(Network.class, classes).stream().spliterator();
    while (found.size() < MOST_PROVIDERS) {
      try {
        if (!providers.tryAdvance(provider -> found.add(() -> make(provider)))) {
          break;
        }
      } catch (ServiceConfigurationError | LinkageError e) {
        found.add(
            () -> {
              throw new IllegalStateException(e.getMessage(), e);
            });
      }
    }
    return found;
  }

  private static Network make(ServiceLoader.Provider<Network> provider) {
    try {
      return provider.get();
    } catch (ServiceConfigurationError e) {
      throw new IllegalStateException(e.getMessage() + ": " + e.getCause(), e);
    }
  }
}

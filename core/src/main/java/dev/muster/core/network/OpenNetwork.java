package dev.muster.core.network;

import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.UniqueId;
import dev.muster.core.context.JoinContext;
import dev.muster.core.device.CpuProcessor;
import dev.muster.core.settings.Variables;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Owner;
import dev.muster.core.support.WaitStrategy;
import dev.muster.core.wire.Secret;
import dev.muster.platform.NetPlugin;
import dev.muster.platform.Network;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Plugin;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * The network that a process has chosen, as one rank uses it.
 *
 * @param notes why others were passed over
 * @param sockets the same network, if it is the built-in TCP
 */
public record OpenNetwork(
    String name,
    String kind,
    List<String> notes,
    NetPlugin net,
    List<Plugin.Properties> devices,
    Optional<SocketNetwork> sockets,
    Optional<Choice.CollNet> collNet) {

  /** Chooses as a join does, and connects to nothing. */
  public static OpenNetwork examine(JoinContext context, Owner owner) {
    ProxyThread thread =
        new ProxyThread(context, new CpuProcessor(context.platform().memory()), "net", owner);
    WaitStrategy wait = WaitStrategy.upTo(context.platform().tasks(), context.settings().timeout());
    return open(
        context,
        () -> thread,
        wait,
        new Secret(UniqueId.withSecret(new byte[UniqueId.SECRET_BYTES])),
        Optional.empty(),
        () -> {});
  }

  /**
   * Opens it. Even loading a plugin runs its code, which may block, so the first rank's thread
   * chooses.
   *
   * @param usualIp an address of this host that the other ranks can reach, if one is known
   * @param moved is told whenever a socket has moved bytes
   */
  static OpenNetwork open(
      JoinContext context,
      Supplier<ProxyThread> thread,
      WaitStrategy wait,
      Secret secret,
      Optional<String> usualIp,
      Runnable moved) {
    Platform platform = context.platform();
    Variables variables = new Variables(platform);
    Selection.PerProcess process = Selection.PerProcess.of(platform);
    process.log().use(context.settings().log());
    if (process.choice().peek().isEmpty()) {
      ProxyThread runner = thread.get();
      Selection selection = new Selection(platform, variables, process.log(), usualIp);
      runner.call(wait, () -> process.choice().get(runner::await, selection::choose));
    }
    Choice choice = process.choice().peek().orElseThrow();
    choice.notes().forEach(context.log()::info);
    return switch (choice.winner()) {
      case Choice.ThePlugin plugin -> {
        int version = plugin.net().version();
        String kind = version == 0 ? "built in" : "a version " + version + " plugin";
        yield new OpenNetwork(
            plugin.name(),
            kind,
            choice.notes(),
            plugin.net(),
            plugin.devices(),
            Optional.empty(),
            plugin.collNet());
      }
      case Choice.InJava(Network network) ->
          inJava(platform, network, "written in Java", choice.notes());
      case Choice.Socket _ -> {
        String ip = Interfaces.choose(platform, variables, usualIp);
        yield inJava(
            platform,
            new SocketNetwork(platform, secret, ip, moved),
            "TCP at " + ip,
            choice.notes());
      }
      case Choice.None(Variables.Variable wanted) ->
          throw new MusterException(
              Result.INVALID_USAGE,
              "choosing a network",
              wanted + " names no network that works here: " + String.join("; ", choice.notes()),
              "Unset it, or set it to Socket, to IB or to the name of a plugin on LD_LIBRARY_PATH.");
    };
  }

  /** The device that a lone CPU rank would take. */
  public int fastestDevice() {
    return devices.indexOf(
        Collections.max(devices, Comparator.comparingInt(Plugin.Properties::speed)));
  }

  /** What a person would want to know of it, for a rank on this device. */
  public String description(int device) {
    return kind
        + (net instanceof JavaNetwork ? "" : ", on " + devices.get(device).name())
        + (collNet.isPresent() ? ", with CollNet" : "");
  }

  /**
   * An error on the connection to a peer, or in CollNet. A plugin's errors are bare numbers, so
   * this adds what it last logged.
   */
  static MusterException explained(JoinContext context, int peer, PlatformException e) {
    String where = peer == context.rank() ? "this was in CollNet" : "the peer is rank " + peer;
    PluginLog log = Selection.PerProcess.of(context.platform()).log();
    return Failures.explained(
        e,
        Result.SYSTEM_ERROR,
        e.remedy().isPresent() ? where : log.takeWarning() + "; " + where,
        e.remedy()
            .orElse(
                "NCCL_DEBUG=INFO shows the plugin's log, and NCCL_NET=Socket does without it."));
  }

  private static OpenNetwork inJava(
      Platform platform, Network network, String kind, List<String> notes) {
    NetPlugin net = new JavaNetwork(network, platform.memory());
    Optional<SocketNetwork> sockets =
        network instanceof SocketNetwork builtIn ? Optional.of(builtIn) : Optional.empty();
    return new OpenNetwork(
        network.name(), kind, notes, net, List.of(net.properties(0)), sockets, Optional.empty());
  }
}

package dev.muster.core.network;

import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.core.device.Gpu;
import dev.muster.core.device.Processor;
import dev.muster.core.settings.Variables;
import dev.muster.core.support.Owner;
import dev.muster.platform.Network;
import dev.muster.platform.Plugin;
import dev.muster.platform.Storage;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Has the process choose its network, and opens that for one rank. */
final class Opener {
  private final Site site;
  private final Processor processor;
  private final Owner owner;
  private final Variables variables;
  private final Selection.PerProcess process;
  private final Owner.Part task;
  private @Nullable Errands errands;

  Opener(Site site, Processor processor, Owner owner) {
    this.site = site;
    this.processor = processor;
    this.owner = owner;
    this.variables = new Variables(site.platform());
    this.process = Selection.PerProcess.of(site.platform());
    this.task = owner.part();
  }

  Opened open(Signer signer, Optional<String> usualIp) {
    process.log().use(site.job().settings().log());
    Choice choice = process.choice().peek().orElseGet(() -> choose(usualIp));
    choice.notes().forEach(site.job().log()::info);
    return switch (choice.winner()) {
      case Choice.ThePlugin plugin -> open(plugin, choice.notes());
      case Choice.InJava(Network network) -> {
        var device =
            new Device(site, errands(), new JavaNetwork(network, site.platform().memory()), 0);
        yield new Opened(
            network.name(),
            "written in Java",
            choice.notes(),
            new PluginNetwork(device),
            Optional.empty());
      }
      case Choice.Socket _ -> {
        task.close();
        String ip = Interfaces.choose(site.platform(), variables, usualIp);
        var carrier = new SocketNetwork(site, signer, ip, owner.part().owner());
        yield new Opened(
            SocketNetwork.NAME, "TCP at " + ip, choice.notes(), carrier, Optional.empty());
      }
      case Choice.None(Variables.Variable wanted) -> throw none(wanted, choice.notes());
    };
  }

  /** Even loading a plugin runs its code, which may block. */
  private Choice choose(Optional<String> usualIp) {
    Errands runner = errands();
    Selection selection = new Selection(site.platform(), variables, process.log(), usualIp);
    runner.run(
        () -> process.choice().get(runner::awaitProgress, () -> runner.asking(selection::choose)));
    return process.choice().peek().orElseThrow();
  }

  private Opened open(Choice.ThePlugin plugin, List<String> notes) {
    Errands runner = errands();
    int index = nearest(plugin.devices());
    int version = plugin.net().version();
    String description =
        (version == 0 ? "built in" : "a version " + version + " plugin")
            + ", on "
            + plugin.devices().get(index).name();
    Optional<Opened.Reducer> reducer =
        plugin
            .collNet()
            .map(each -> new Opened.Reducer(site, runner, each, nearest(each.devices())));
    return new Opened(
        plugin.name(),
        description + (reducer.isPresent() ? ", with CollNet" : ""),
        notes,
        new PluginNetwork(new Device(site, runner, plugin.net(), index)),
        reducer);
  }

  private int nearest(List<Plugin.Properties> devices) {
    Storage storage = site.platform().storage();
    PciPlace place =
        processor instanceof Gpu gpu
            ? PciPlace.ofGpu(storage, gpu.identity().busId())
            : PciPlace.UNKNOWN;
    return NearestDevice.of(
        devices.stream().map(device -> NearestDevice.Card.of(storage, device)).toList(),
        List.of(new NearestDevice.User(place, site.rank())),
        0);
  }

  private Errands errands() {
    if (errands == null) {
      errands = new Errands(site, processor, task.owner());
    }
    return errands;
  }

  private static MusterException none(Variables.Variable wanted, List<String> notes) {
    return new MusterException(
        Result.INVALID_USAGE,
        "choosing a network",
        wanted + " names no network that works here: " + String.join("; ", notes),
        "Unset it, or set it to Socket, to IB or to the name of a plugin on LD_LIBRARY_PATH.");
  }
}

package dev.muster.cli.grid;

import dev.muster.cli.console.CommandReport;
import dev.muster.cli.console.Console;
import dev.muster.cli.console.Json;
import dev.muster.cli.console.Subcommand;
import dev.muster.cli.console.WrongCall;
import dev.muster.grid.Extents;
import dev.muster.grid.GridOptions;
import dev.muster.grid.Placement;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** {@code muster grid}. */
@Command(
    name = "grid",
    description = "Place ranks on a grid, so that most neighbours share a node.",
    footer = {
      "  muster grid --dims 4,4,4,4 --ranks-per-node 8",
      "  muster grid --dims 4,4 --hosts r1i0n0,r1i0n1,r1i0n2,r1i0n3"
    })
public final class GridCommand extends Subcommand {
  @Option(
      names = "--dims",
      required = true,
      paramLabel = "N,N,...",
      description = "The number of ranks along each axis.")
  private String dims = "";

  @Option(
      names = "--ranks-per-node",
      paramLabel = "N",
      description = "Default: what --hosts or the block implies, or else 1.")
  private @Nullable Integer ranksPerNode;

  @Option(
      names = "--block",
      paramLabel = "N,N,...|fewest-links|round-robin",
      description =
          "One node's extents, or the rule that chooses them unless GRID_SHM_DIMS_<axes> is set. Default: fewest-links.")
  private String block = "fewest-links";

  @Option(
      names = "--hosts",
      paramLabel = "NAME,...",
      description = "Each node's host name, in order.")
  private @Nullable String hosts;

  @Option(
      names = "--hypercube",
      paramLabel = "0|1",
      arity = "0..1",
      fallbackValue = "1",
      description = "Whether names such as r1i2n10 are places in a hypercube. Default: 1.")
  private String hypercube = "1";

  @Override
  public CommandReport execute(Console console) {
    Extents extents = Extents.parse(dims);
    String variable = System.getenv().getOrDefault(GridOptions.variable(extents.axes()), "");
    GridOptions options = options().withVariable(extents, variable);
    List<String> names = hostNames();
    Placement placement = Placement.of(extents, nodeSize(extents, options, names), names, options);
    Json json =
        new Json()
            .with("ok", true)
            .with("dims", extents.sizes())
            .with("block", placement.block().sizes())
            .with("nodeGrid", placement.nodeGrid().sizes())
            .with("newRank", placement.newRanks())
            .with("links", placement.links())
            .with("offNodeLinks", placement.offNodeLinks())
            .with("hypercube", !placement.hypercubeAddresses().isEmpty());
    return new CommandReport(
        true,
        json.build(),
        json() ? "" : new GridPicture(placement, names).draw(reason(extents, options)));
  }

  private GridOptions options() {
    GridOptions options =
        GridOptions.defaults()
            .hypercube(
                switch (hypercube.toLowerCase(Locale.ROOT)) {
                  case "1", "true", "on" -> true;
                  case "0", "false", "off" -> false;
                  default ->
                      throw new WrongCall("--hypercube is '" + hypercube + "'. Give 0 or 1.");
                });
    return switch (block.toLowerCase(Locale.ROOT).replace('_', '-')) {
      case "fewest-links" -> options;
      case "round-robin", "grid" -> options.rule(GridOptions.BlockRule.ROUND_ROBIN);
      case String text when text.chars().anyMatch(Character::isDigit) ->
          options.block(Extents.parse(text));
      default ->
          throw new WrongCall(
              "--block is '"
                  + block
                  + "'. Give extents such as 2,2,1, fewest-links or round-robin.");
    };
  }

  private List<String> hostNames() {
    List<String> names =
        hosts == null ? List.of() : List.of(hosts.strip().split("\\s*,\\s*|\\s+", -1));
    if (names.contains("")) {
      throw new WrongCall("--hosts has an empty name. Give one name for each node, such as a,b.");
    }
    return names;
  }

  private int nodeSize(Extents extents, GridOptions options, List<String> names) {
    if (ranksPerNode != null) {
      return ranksPerNode;
    } else if (names.isEmpty()) {
      return options.block().map(Extents::volume).orElse(1);
    } else if (extents.volume() % names.size() != 0) {
      throw new WrongCall(
          extents.volume()
              + " ranks do not make "
              + names.size()
              + " equal nodes. Change --dims or --hosts.");
    }
    return extents.volume() / names.size();
  }

  private String reason(Extents extents, GridOptions options) {
    if (options.block().isPresent()) {
      return options().block().isPresent()
          ? "as given"
          : "from " + GridOptions.variable(extents.axes());
    }
    return options.rule() == GridOptions.BlockRule.ROUND_ROBIN
        ? "by round robin"
        : "none cuts fewer links";
  }
}

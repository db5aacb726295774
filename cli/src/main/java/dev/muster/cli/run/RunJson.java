package dev.muster.cli.run;

import com.google.gson.JsonObject;
import dev.muster.Link;
import dev.muster.Phase;
import dev.muster.Result;
import dev.muster.cli.console.Json;
import dev.muster.harness.Breach;
import dev.muster.harness.LedgerEntry;
import dev.muster.harness.Outcome;
import dev.muster.harness.Run;
import dev.muster.harness.worker.Census;
import java.util.List;

/** A run, for scripts. */
final class RunJson {
  private RunJson() {}

  static JsonObject empty() {
    Json json = new Json().with("ok", false);
    List.of("ring", "ranks", "links", "leaks").forEach(key -> json.with(key, List.of()));
    return json.build();
  }

  static JsonObject of(RunSummary summary) {
    Run run = summary.run();
    Json json =
        new Json()
            .with("ok", summary.isOk())
            .with("backend", summary.job().backend().toString())
            .with("code", summary.cause().map(Outcome::label).orElse(Result.SUCCESS.name()))
            .with("message", summary.cause().map(Outcome::message).orElse(""))
            .with("ring", summary.ring())
            .with("ringDirect", summary.isRingDirect())
            .with("network", summary.network().orElse(null))
            .with("ranks", run.outcomes(), RunJson::rank)
            .with("links", summary.links(), RunJson::link)
            .with("phases", summary.phases(), RunJson::phase)
            .with("rounds", summary.script().rounds())
            .with("restarts", summary.restarts())
            .with("leaks", run.leaks(), RunJson::held)
            .with("refused", run.refused(), RunJson::held)
            .with("breaches", summary.breaches(), RunJson::breach);
    if (summary.censuses().size() == 2) {
      Census before = summary.censuses().getFirst();
      json.with(
          "census",
          summary.censuses().getLast().counts().entrySet(),
          after ->
              new Json()
                  .with("name", after.getKey().name())
                  .with("before", before.counts().get(after.getKey()))
                  .with("after", after.getValue()));
    }
    String hash = run.traceHash();
    return (hash.isEmpty() ? json : json.with("traceHash", hash).with("calls", run.audit().calls()))
        .build();
  }

  static Json breach(Breach breach) {
    return new Json().with("kind", breach.kind().name()).with("detail", breach.detail());
  }

  private static Json rank(Outcome outcome) {
    return new Json()
        .with("rank", outcome.rank())
        .with("code", outcome.label())
        .with("culprit", outcome.culprit())
        .with("message", outcome.message());
  }

  private static Json link(Link link) {
    return new Json()
        .with("from", link.from())
        .with("to", link.to())
        .with("kind", link.kind().name())
        .with("cuMem", link.cuMem())
        .with("reason", link.reason());
  }

  private static Json phase(Phase phase) {
    return new Json().with("name", phase.name()).with("ms", phase.time().toNanos() / 1e6);
  }

  private static Json held(LedgerEntry held) {
    return new Json()
        .with("rank", held.rank())
        .with("resource", held.resource().name())
        .with("handle", held.handle())
        .with("call", held.call())
        .with("nth", held.nth())
        .with("stack", held.stack());
  }
}

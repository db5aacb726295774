package dev.muster.mutation;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.TreeMap;
import org.pitest.classpath.CodeSource;
import org.pitest.coverage.CoverageDatabase;
import org.pitest.mutationtest.build.MutationGrouper;
import org.pitest.mutationtest.build.MutationGrouperFactory;
import org.pitest.mutationtest.build.TestPrioritiser;
import org.pitest.mutationtest.build.TestPrioritiserFactory;
import org.pitest.mutationtest.commandline.OptionsParser;
import org.pitest.mutationtest.commandline.ParseResult;
import org.pitest.mutationtest.commandline.PluginFilter;
import org.pitest.mutationtest.config.PluginServices;
import org.pitest.mutationtest.config.ReportOptions;
import org.pitest.mutationtest.config.SettingsFactory;
import org.pitest.mutationtest.engine.MutationDetails;
import org.pitest.mutationtest.tooling.EntryPoint;

/** PIT's command line, with a {@link Shortlist} of tests for each mutant and a JVM to a package. */
public final class Main {
  private Main() {}

  /** Takes PIT's own arguments. */
  public static void main(String[] args) throws Exception {
    PluginServices plugins = PluginServices.makeForContextLoader();
    ParseResult parsed = new OptionsParser(new PluginFilter(plugins)).parse(args);
    if (!parsed.isOk()) {
      throw new IllegalArgumentException(parsed.getErrorMessage().orElse("Bad arguments"));
    }
    ReportOptions options = parsed.getOptions();
    var error =
        new EntryPoint()
            .execute(null, options, new Settings(options, plugins), Map.of())
            .getError();
    if (error.isPresent()) {
      throw error.get();
    }
  }

  private static final class Settings extends SettingsFactory {
    Settings(ReportOptions options, PluginServices plugins) {
      super(options, plugins);
    }

    @Override
    public TestPrioritiserFactory getTestPrioritiser() {
      return new TestPrioritiserFactory() {
        @Override
        public TestPrioritiser makeTestPrioritiser(
            Properties properties, CodeSource code, CoverageDatabase coverage) {
          return new Shortlist(code, coverage, Long.getLong("mutation.budget", 0));
        }

        @Override
        public String description() {
          return "The tests nearest to each mutant";
        }
      };
    }

    @Override
    public MutationGrouperFactory getMutationGrouper() {
      return new MutationGrouperFactory() {
        @Override
        public MutationGrouper makeFactory(
            Properties properties, CodeSource code, int threads, int unitSize) {
          return (_, mutants) -> byPackage(mutants);
        }

        @Override
        public String description() {
          return "A JVM for each package";
        }
      };
    }
  }

  /** PIT would start a JVM for each class, and warming one up costs as much as its mutants do. */
  private static List<List<MutationDetails>> byPackage(Collection<MutationDetails> mutants) {
    Map<String, List<MutationDetails>> groups = new TreeMap<>();
    for (MutationDetails mutant : mutants) {
      groups
          .computeIfAbsent(mutant.getClassName().getPackage().asJavaName(), _ -> new ArrayList<>())
          .add(mutant);
    }
    return List.copyOf(groups.values());
  }
}

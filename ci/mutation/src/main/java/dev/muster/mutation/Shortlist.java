package dev.muster.mutation;

import static java.util.Comparator.comparing;
import static java.util.Comparator.comparingDouble;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.pitest.bytecode.analysis.MethodTree;
import org.pitest.classinfo.ClassName;
import org.pitest.classpath.CodeSource;
import org.pitest.coverage.BlockLocation;
import org.pitest.coverage.CoverageDatabase;
import org.pitest.coverage.TestInfo;
import org.pitest.mutationtest.build.DefaultTestPrioritiser;
import org.pitest.mutationtest.build.TestPrioritiser;
import org.pitest.mutationtest.engine.Location;
import org.pitest.mutationtest.engine.MutationDetails;

/**
 * Picks the tests for a mutant. Nearly every test runs nearly all of bring-up, so a survivor would
 * cost the whole suite. Those likeliest to kill it for their cost come first, until a budget of
 * processor time is spent. Leaving tests out can only lower the score.
 */
final class Shortlist implements TestPrioritiser {
  /** What JUnit takes to start a test. */
  private static final int OVERHEAD_MILLIS = 3;

  private final TestPrioritiser covering;
  private final long budgetMillis;
  private final Map<String, Catalogue.Entry> entries = new HashMap<>();

  /** By method, class and package: for each test, its share of the blocks that it runs there. */
  private final Map<Object, Map<TestInfo, Double>> shares = new HashMap<>();

  /** By method: for each test, one over the number that run the same blocks of it. */
  private final Map<Object, Map<TestInfo, Double>> paths = new HashMap<>();

  Shortlist(CodeSource code, CoverageDatabase coverage, long budgetMillis) {
    this.covering = new DefaultTestPrioritiser(coverage);
    this.budgetMillis = budgetMillis;
    Catalogue.read().forEach(entry -> entries.put(entry.description().getQualifiedName(), entry));
    code.codeTrees()
        .forEach(type -> type.methods().forEach(method -> share(type.name(), method, coverage)));
  }

  private void share(ClassName type, MethodTree method, CoverageDatabase coverage) {
    Map<TestInfo, BitSet> blocks = new HashMap<>();
    for (int block = 0; block < method.instructions().size(); block++) {
      Collection<TestInfo> tests =
          coverage.getTestsForBlockLocation(new BlockLocation(method.asLocation(), block));
      for (Object scope : List.of(method.asLocation(), type, type.getPackage())) {
        Map<TestInfo, Double> sums = shares.computeIfAbsent(scope, _ -> new HashMap<>());
        tests.forEach(test -> sums.merge(test, 1.0 / tests.size(), Double::sum));
      }
      for (TestInfo test : tests) {
        blocks.computeIfAbsent(test, _ -> new BitSet()).set(block);
      }
    }
    Map<BitSet, Integer> alike = new HashMap<>();
    blocks.values().forEach(path -> alike.merge(path, 1, Integer::sum));
    Map<TestInfo, Double> rarities = new HashMap<>();
    blocks.forEach((test, path) -> rarities.put(test, 1.0 / alike.getOrDefault(path, 1)));
    paths.put(method.asLocation(), rarities);
  }

  @Override
  public List<TestInfo> assignTests(MutationDetails mutant) {
    List<TestInfo> tests = new ArrayList<>(covering.assignTests(mutant));
    Map<TestInfo, Double> worth = new HashMap<>();
    tests.forEach(test -> worth.put(test, nearness(test, mutant) / cost(test)));
    tests.sort(comparingDouble(test -> -worth.getOrDefault(test, 0.0)));
    // One more case of the same method is worth less than the first of another.
    Map<String, Integer> cases = new HashMap<>();
    for (TestInfo test : tests) {
      int place = cases.merge(family(test), 1, Integer::sum);
      worth.merge(test, 1 / Math.cbrt(place), (a, b) -> a * b);
    }
    tests.sort(comparingDouble(test -> -worth.getOrDefault(test, 0.0)));
    tests.sort(comparing(test -> !isBeside(test, mutant)));

    List<TestInfo> chosen = new ArrayList<>();
    long spent = 0;
    for (TestInfo test : tests) {
      if (chosen.isEmpty() || spent + cost(test) <= budgetMillis) {
        chosen.add(test);
        spent += cost(test);
      }
    }
    return chosen;
  }

  /** High for a test that runs what few others do near the mutant, or that is named for it. */
  private double nearness(TestInfo test, MutationDetails mutant) {
    ClassName type = mutant.getClassName();
    Location method = mutant.getId().getLocation();
    double rarity =
        30 * paths.getOrDefault(method, Map.of()).getOrDefault(test, 0.0)
            + 5 * shareOf(test, method)
            + shareOf(test, type)
            + shareOf(test, type.getPackage()) / 10;
    String name = TestInfo.toDefiningClassName().apply(test).asJavaName().toLowerCase(Locale.ROOT);
    String area = type.getPackage().getNameWithoutPackage().asJavaName();
    String file = mutant.getFilename().replace(".java", "").toLowerCase(Locale.ROOT);
    return rarity * (name.contains("." + area) ? 8 : 1) * (name.contains(file) ? 8 : 1);
  }

  /** A unit test, which is quick and asks about the code directly. */
  private static boolean isBeside(TestInfo test, MutationDetails mutant) {
    return TestInfo.toDefiningClassName()
        .apply(test)
        .getPackage()
        .equals(mutant.getClassName().getPackage());
  }

  private double shareOf(TestInfo test, Object scope) {
    return shares.getOrDefault(scope, Map.of()).getOrDefault(test, 0.0);
  }

  private long cost(TestInfo test) {
    Catalogue.Entry entry = entries.get(test.getName());
    return OVERHEAD_MILLIS + (entry == null ? test.getTime() : entry.millis());
  }

  private static String family(TestInfo test) {
    int invocation = test.getName().indexOf("-invocation:");
    return invocation < 0 ? test.getName() : test.getName().substring(0, invocation);
  }
}

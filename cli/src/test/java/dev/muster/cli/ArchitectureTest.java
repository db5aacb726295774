package dev.muster.cli;

import static com.tngtech.archunit.base.DescribedPredicate.not;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.belongToAnyOf;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.lang.foreign.Linker;
import java.lang.foreign.SymbolLookup;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** The boundaries between modules. */
class ArchitectureTest {
  static final JavaClasses MUSTER =
      new ClassFileImporter()
          .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
          .importPackages("dev.muster");

  private static final List<String> SPEC = List.of("dev.muster", "dev.muster.platform..");
  private static final String CORE = "dev.muster.core..";
  private static final String GRID = "dev.muster.grid";
  private static final String CUDA = "dev.muster.cuda..";
  private static final String SIM = "dev.muster.sim..";
  private static final String HARNESS = "dev.muster.harness..";
  private static final String CONFORMANCE = "dev.muster.conformance..";

  static Stream<Arguments> modules() {
    return Stream.of(
        Arguments.of("dev.muster", List.of()),
        Arguments.of("dev.muster.platform..", List.of()),
        Arguments.of(CORE, List.of()),
        Arguments.of(GRID, List.of(CORE)),
        Arguments.of(CUDA, List.of("dev.muster.core")),
        Arguments.of(
            "dev.muster.nccl",
            List.of("dev.muster.core", "dev.muster.core.settings", "dev.muster.cuda")),
        Arguments.of(SIM, List.of("dev.muster.core")),
        Arguments.of("dev.muster.standin..", List.of(SIM, HARNESS, "dev.muster.nccl")),
        Arguments.of(HARNESS, List.of("dev.muster.core", SIM, "dev.muster.cuda")),
        Arguments.of(CONFORMANCE, List.of(CORE, GRID, SIM, HARNESS, CUDA)));
  }

  @ParameterizedTest
  @MethodSource("modules")
  void aModuleUsesOnlyThoseBeneathIt(String module, List<String> beneath) {
    String[] allowed =
        Stream.of(SPEC, beneath, List.of(module)).flatMap(List::stream).toArray(String[]::new);
    noClasses()
        .that()
        .resideInAPackage(module)
        .should()
        .dependOnClassesThat(
            resideInAnyPackage("dev.muster..").and(not(resideInAnyPackage(allowed))))
        .check(MUSTER);
  }

  @Test
  void theRealBackendNeedsNoThirdPartyJar() {
    classes()
        .that()
        .resideInAnyPackage("dev.muster", "dev.muster.platform..", CORE, GRID, CUDA)
        .should()
        .onlyDependOnClassesThat()
        .resideInAnyPackage("dev.muster..", "java..", "jdk.jfr", "org.jspecify..")
        .check(MUSTER);
  }

  @Test
  void theSimulatorAndTheHarnessCallNoNativeCode() {
    noClasses()
        .that()
        .resideInAnyPackage("dev.muster", "dev.muster.platform..", SIM, HARNESS)
        .should()
        .dependOnClassesThat(belongToAnyOf(Linker.class, SymbolLookup.class))
        .check(MUSTER);
  }
}

/** The JUnit 5 extension: see {@link dev.muster.harness.junit.Simulated}. */
@NullMarked
package dev.muster.harness.junit;

import org.jspecify.annotations.NullMarked;

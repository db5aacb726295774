/**
 * Runs ranks under faults and judges how they end. Start at {@link dev.muster.harness.Scenario}.
 */
@NullMarked
package dev.muster.harness;

import org.jspecify.annotations.NullMarked;

/** Helpers that the harness's packages share. */
@NullMarked
package dev.muster.harness.support;

import org.jspecify.annotations.NullMarked;

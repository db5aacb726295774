/**
 * What every part of the protocol uses: ownership, deadlines, locks and the wording of failures.
 */
@NullMarked
package dev.muster.core.support;

import org.jspecify.annotations.NullMarked;
